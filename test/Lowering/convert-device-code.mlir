// RUN: laneflow-opt %s --laneflow-convert-device-code | FileCheck %s

gpu.module @kernels [#nvvm.target<chip = "sm_90">] {
  // Only the product whose range is proven to fit is made in 32 bits.
  // CHECK: llvm.mul {{.*}} : i32
  // CHECK: llvm.mul {{.*}} : i64
  // CHECK: nvvm.barrier0
  gpu.func @k(%o: memref<2xindex>) workgroup(%small : memref<2xi8, 3>, %large : memref<64xf32, 3> {llvm.align = 1024})
      kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %huge = arith.constant 30000000 : index
    %id = gpu.thread_id x
    %near = arith.muli %id, %c3 : index
    %far = arith.muli %id, %huge : index
    memref.store %near, %o[%c0] : memref<2xindex>
    memref.store %far, %o[%c1] : memref<2xindex>
    gpu.barrier
    %byte = memref.load %small[%c0] : memref<2xi8, 3>
    memref.store %byte, %small[%c1] : memref<2xi8, 3>
    %real = memref.load %large[%c0] : memref<64xf32, 3>
    memref.store %real, %large[%c1] : memref<64xf32, 3>
    gpu.return
  }
  // The most aligned buffer comes first, so that it needs no padding.
  // CHECK: llvm.mlir.global {{.*}} alignment = 1024
  // CHECK: llvm.mlir.global {{.*}} alignment = 16
}
