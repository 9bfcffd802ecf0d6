#!/usr/bin/env bash
# Sets up and builds, then runs `laneflow` with the given arguments. With none,
# it compiles and checks the examples.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
laneflow=$root/build/bin/laneflow

"$root/scripts/build.sh" laneflow >&2
[ $# -eq 0 ] || exec "$laneflow" "$@"

cd "$root"
mkdir -p build/examples
show() {
  local name=$1 target=$2 suffix=$3
  local output=build/examples/$name.$suffix
  echo "== examples/$name.mlir for $target -> $output"
  "$laneflow" compile "examples/$name.mlir" --target "$target" -o "$output"
  "$laneflow" check "examples/$name.mlir" --target "$target"
}
show tile_gemm sm_80 ptx
show tile_gemm pvc spv
show saxpy sm_90 ptx
show transpose sm_90 ptx
show saxpy pvc spv
show gemm pvc spv
show attention bmg spv
