#!/usr/bin/env bash
# Installs the Debian packages that are missing, then builds the given targets
# (by default all) into build/.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh \
  ccache clang-22 cmake dpkg-dev file g++ git \
  libbenchmark-dev libboost-context-dev libgtest-dev \
  libmlir-22-dev lld-22 llvm-22-dev llvm-22-tools mlir-22-tools ninja-build \
  ocl-icd-libopencl1 opencl-c-headers pybind11-dev python3-dev python3-numpy spirv-tools

[ -f build/build.ninja ] || cmake --preset default
cmake --build build --parallel "$(nproc)" --target "${@:-all}"
