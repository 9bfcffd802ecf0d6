// RUN: laneflow-opt %s --laneflow-copy-to-tma --verify-diagnostics | FileCheck %s
// RUN: for entry in edges outlined columns; do for chip in sm_90 sm_80; do \
// RUN:   laneflow check %s --target $chip --entry $entry || exit 1; done; done

#shared = #gpu.address_space<workgroup>
!part = memref<?x16xi8, strided<[48, 1], offset: ?>>
!rows = memref<?x16xi8, strided<[16, 1]>, #shared>

module attributes {gpu.container_module} {
  // Whole tiles go by TMA, and the last, partial one by loads and stores.
  // CHECK-LABEL: func @edges
  // CHECK: scf.if
  // CHECK: nvgpu.tma.async.load
  // CHECK: else
  // CHECK: memref.load
  // CHECK: nvgpu.tma.async.store
  func.func @edges(%a: memref<40x48xi8>, %o: memref<40x48xi8>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c16 = arith.constant 16 : index
    %c40 = arith.constant 40 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%nx = %c16, %ny = %c3, %nz = %c1)
        workgroup(%tile : memref<16x16xi8, #shared>) {
      %column = arith.muli %bx, %c16 : index
      scf.for %row = %c0 to %c40 step %c16 {
        %size = affine.min affine_map<(i) -> (16, 40 - i)>(%row)
        %from = memref.subview %a[%row, %column] [%size, 16] [1, 1] : memref<40x48xi8> to !part
        %to = memref.subview %o[%row, %column] [%size, 16] [1, 1] : memref<40x48xi8> to !part
        %rows = memref.subview %tile[0, 0] [%size, 16] [1, 1] : memref<16x16xi8, #shared> to !rows
        memref.copy %from, %rows : !part to !rows
        memref.copy %rows, %to : !rows to !part
      }
      gpu.terminator
    }
    return
  }

  // CHECK-LABEL: func @outlined
  // CHECK: %[[MAP:.*]] = nvgpu.tma.create.descriptor {{.*}} memref<1x1x16xf32
  // CHECK: gpu.launch_func {{.*}} %[[MAP]]
  func.func @outlined(%a: memref<3x5x16xf32>, %o: memref<3x17xf32>) {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    gpu.launch_func @kernels::@row blocks in (%c3, %c1, %c1) threads in (%c3, %c3, %c3)
        args(%a : memref<3x5x16xf32>, %o : memref<3x17xf32>)
    return
  }
  gpu.module @kernels {
    gpu.func @row(%a: memref<3x5x16xf32>, %o: memref<3x17xf32>)
        workgroup(%tile : memref<16xf32, #shared>) kernel {
      %i = gpu.block_id x
      %from = memref.subview %a[%i, 2, 0] [1, 1, 16] [1, 1, 1]
          : memref<3x5x16xf32> to memref<16xf32, strided<[1], offset: ?>>
      %to = memref.subview %o[%i, 0] [1, 16] [1, 1] : memref<3x17xf32> to memref<16xf32, strided<[1], offset: ?>>
      memref.copy %from, %tile : memref<16xf32, strided<[1], offset: ?>> to memref<16xf32, #shared>
      // expected-remark@+1 {{a stride or offset of 68 bytes is not a positive multiple of 16}}
      memref.copy %tile, %to : memref<16xf32, #shared> to memref<16xf32, strided<[1], offset: ?>>
      gpu.return
    }
  }

  // The swizzle reaches a load through a view and a loop.
  // CHECK-LABEL: func @columns
  // CHECK: swizzle = swizzle_64b
  // CHECK: arith.xori
  func.func @columns(%a: memref<32x16xf32>, %o: memref<16x32xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%nx = %c32, %ny = %c1, %nz = %c1)
        workgroup(%tile : memref<32x16xf32, #shared>) {
      memref.copy %a, %tile : memref<32x16xf32> to memref<32x16xf32, #shared>
      %view = memref.cast %tile : memref<32x16xf32, #shared> to memref<?x16xf32, #shared>
      scf.for %j = %c0 to %c16 step %c1 iter_args(%same = %view) -> memref<?x16xf32, #shared> {
        %value = memref.load %same[%tx, %j] : memref<?x16xf32, #shared>
        memref.store %value, %o[%j, %tx] : memref<16x32xf32>
        scf.yield %same : memref<?x16xf32, #shared>
      }
      gpu.terminator
    }
    return
  }
}
