#!/usr/bin/env bash
# main-job.sh PREFIX CLIENT EXAMPLES: each way in to Laneflow gives a binary.
set -euxo pipefail
prefix=$1 client=$2 examples=$3

"$prefix/bin/laneflow" check "$examples/gemm.mlir"
"$prefix/bin/laneflow" compile "$examples/saxpy.mlir" --target sm_90 -o saxpy.so
"$prefix/bin/laneflow-opt" "$examples/gemm.mlir" --laneflow-lower-to-xe | grep -c gpu.binary
LD_PRELOAD=${LANEFLOW_PRELOAD:-} mlir-opt "$examples/saxpy.mlir" \
  --load-pass-plugin "$prefix/lib/LaneflowPlugin.so" \
  --pass-pipeline 'builtin.module(laneflow-lower-to-nvvm{chip=sm_90})' | grep -c gpu.binary
"$client" "$examples/attention.mlir" bmg | grep -c gpu.binary
