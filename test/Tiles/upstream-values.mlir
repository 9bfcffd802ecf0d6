// The simulator gives the values that LLVM's sm80 integration tests of transform.nvgpu.rewrite_matmul_as_mma_sync
// expect of hardware. Their inputs count up by rows, in steps of 1 for f32 and of 1/64 for f16.

// DEFINE: %{case} = float32 4 1
// DEFINE: %{types} = s/REAL/f32/g; s/DEPTH/4/g
// DEFINE: %{run} = rm -rf %t && mkdir %t && cd %t && sed '%{types}' %s | mlir-opt --transform-interpreter \
// DEFINE:   | sed '/^  module attributes {transform/,/^  }/d' > theirs.mlir && grep nvgpu.mma.sync theirs.mlir \
// DEFINE:   && %python -c "import sys, numpy as np; kind, k, d = sys.argv[1], *map(int, sys.argv[2:]); \
// DEFINE:        [np.save(f'{i}', (np.arange(r * c).reshape(r, c) / d).astype(kind)) \
// DEFINE:         for i, (r, c) in enumerate([(16, k), (k, 8), (16, 8)])]" %{case} \
// DEFINE:   && laneflow run theirs.mlir --target sm_80 --arg 0.npy --arg 1.npy --arg 2.npy --out . \
// DEFINE:   && %python -c "import numpy as np; [print(*(f'{x:g}' for x in row.tolist())) for row in np.load('arg2.npy')]"

// RUN: %{run} | FileCheck %s --check-prefix=F32
// F32: 112 119 126 133 140 147 154 161
// F32: 1712 1847 1982 2117 2252 2387 2522 2657
// F32: 3112 3359 3606 3853 4100 4347 4594 4841

// REDEFINE: %{case} = float16 16 64
// REDEFINE: %{types} = s/REAL/f16/g; s/DEPTH/16/g
// RUN: %{run} | FileCheck %s --check-prefix=F16
// F16: 2.42188 2.4668 2.51172 2.55664 2.60156 2.64648 2.69141 2.73633
// F16: 33.4375 33.9688 34.5 35.0625 35.5938 36.1562 36.6875 37.25
// F16: 60.5625 61.5312 62.5 63.5 64.5 65.4375 66.4375 67.4375

gpu.module @kernels {
  gpu.func @product(%A: memref<16xDEPTHxREAL>, %B: memref<DEPTHx8xREAL>, %C: memref<16x8xREAL>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    linalg.matmul ins(%A, %B : memref<16xDEPTHxREAL>, memref<DEPTHx8xREAL>) outs(%C : memref<16x8xREAL>)
    gpu.return
  }
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %product = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.nvgpu.rewrite_matmul_as_mma_sync %product : (!transform.any_op) -> ()
    transform.yield
  }
}
