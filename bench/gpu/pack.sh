#!/usr/bin/env bash
# Compiles the GPU benchmark into a folder that runs without MLIR.
#
#   bench/gpu/pack.sh FOLDER [TARGET [SIDE]]
#
# Each kernel works on matrices of SIDE by SIDE floats; SIDE is a power of two from 64 on.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
bin=${LANEFLOW_BIN:-$here/../../build/bin}
folder=$1 target=${2:-sm_90a} side=${3:-8192}
mkdir -p "$folder"

# Compiles $source after the given upstream passes. A nest that they cannot map
# gets no library, where Laneflow would otherwise map it.
baseline() {
  local variant=$1 mapped
  shift
  rm -f "$folder/$name.$variant.so"
  if mapped=$("$bin/laneflow-opt" "$@" --convert-parallel-loops-to-gpu <<<"$source") &&
    ! grep -q scf.parallel <<<"$mapped"; then
    "$bin/laneflow" compile - --target "$target" -o "$folder/$name.$variant.so" <<<"$mapped" ||
      echo "$name has no $variant baseline"
  fi
}

for file in "$here"/kernels/*.mlir; do
  name=$(basename "$file" .mlir)
  [[ $name != tma_gemm || $target = sm_90a ]] || continue
  source=$(sed "s/SIDE/$side/g; s/AREA/$((side * side))/g" "$file")
  "$bin/laneflow" compile - --target "$target" -o "$folder/$name.laneflow.so" <<<"$source"
  case $name in
    tma_*) continue ;; # Upstream has no tiled TMA copies.
    add_col_major) tiles=32,8 policy=outermost-first ;;
    add_row_major | transpose) tiles=8,32 policy=innermost-first ;;
    *) tiles=256 policy=outermost-first ;;
  esac
  baseline default --gpu-map-parallel-loops
  # Canonicalizing would merge the two levels, and leave blocks of one thread.
  baseline tiled "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=$tiles" \
    "--gpu-map-parallel-loops=mapping-policy=$policy"
done
echo "$side" >"$folder/side"
cp "$bin/laneflow-gpu-bench" "$folder"
echo "Run $folder/laneflow-gpu-bench on a machine with the GPU."
