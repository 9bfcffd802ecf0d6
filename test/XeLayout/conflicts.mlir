// RUN: laneflow-opt %s --laneflow-assign-layouts=chip=pvc --laneflow-verify-layouts=chip=pvc | FileCheck %s
// RUN: for kernel in reload before_loop helper recursive; do \
// RUN:   laneflow check %s --target pvc --entry $kernel --grid 1,1,1 || exit 1; done

!in = !xegpu.tensor_desc<64x64xf16>
!out = !xegpu.tensor_desc<64x64xf32>
!x = vector<64x64xf16>
!y = vector<64x64xf32>

gpu.module @m {
  // Loading again is cheaper than going through shared memory. It happens before
  // the store, which would change what it reads.
  // CHECK-LABEL: @reload
  // CHECK-COUNT-2: xegpu.load_nd
  // CHECK: xegpu.store_nd
  // CHECK-NOT: convert_layout
  gpu.func @reload(%X: memref<64x64xf16>, %C: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %in = xegpu.create_nd_tdesc %X : memref<64x64xf16> -> !in
    %out = xegpu.create_nd_tdesc %C : memref<64x64xf32> -> !out
    %x = xegpu.load_nd %in[0, 0] : !in -> !x
    %zero = arith.constant dense<0.0> : !x
    xegpu.store_nd %zero, %in[0, 0] : !x, !in
    %c = xegpu.dpas %x, %x : !x, !x -> !y
    xegpu.store_nd %c, %out[0, 0] : !y, !out
    gpu.return
  }

  // The written layout of the load does not suit the product.
  // CHECK-LABEL: @before_loop
  // CHECK: xegpu.convert_layout
  // CHECK: scf.for
  // CHECK-NOT: convert_layout
  // CHECK: gpu.return
  gpu.func @before_loop(%X: memref<64x64xf16>, %C: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %in = xegpu.create_nd_tdesc %X : memref<64x64xf16> -> !in
    %out = xegpu.create_nd_tdesc %C : memref<64x64xf32> -> !out
    %x = xegpu.load_nd %in[0, 0] <{layout = #xegpu.layout<sg_layout = [2, 2], sg_data = [32, 32]>}> : !in -> !x
    %zero = arith.constant dense<0.0> : !y
    %sum = scf.for %i = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> !y {
      %next = xegpu.dpas %x, %x, %acc : !x, !x, !y -> !y
      scf.yield %next : !y
    }
    xegpu.store_nd %sum, %out[0, 0] : !y, !out
    gpu.return
  }

  // Of three calls, two want the same layout.
  // CHECK: func.func private @fetch(
  // CHECK: func.func private @fetch_1(
  // CHECK-NOT: func.func
  // CHECK-LABEL: gpu.func @helper
  // CHECK: call @fetch(
  // CHECK: call @fetch_1(
  // CHECK: call @fetch(
  // CHECK-NOT: convert_layout
  func.func private @fetch(%X: memref<64x64xf16>) -> !x {
    %in = xegpu.create_nd_tdesc %X : memref<64x64xf16> -> !in
    %x = xegpu.load_nd %in[0, 0] : !in -> !x
    return %x : !x
  }
  gpu.func @helper(%X: memref<64x64xf16>, %C: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %out = xegpu.create_nd_tdesc %C : memref<64x64xf32> -> !out
    %a = func.call @fetch(%X) : (memref<64x64xf16>) -> !x
    %b = func.call @fetch(%X) : (memref<64x64xf16>) -> !x
    %again = func.call @fetch(%X) : (memref<64x64xf16>) -> !x
    %c = xegpu.dpas %a, %b : !x, !x -> !y
    %d = xegpu.dpas %again, %b, %c : !x, !x, !y -> !y
    xegpu.store_nd %d, %out[0, 0] : !y, !out
    gpu.return
  }

  // CHECK: func.func private @flip({{.*}} {laneflow.layout
  // CHECK-NOT: func.func
  func.func private @flip(%y: !y, %n: index) -> !y {
    %c1 = arith.constant 1 : index
    %more = arith.cmpi uge, %n, %c1 : index
    %r = scf.if %more -> !y {
      %t = vector.transpose %y, [1, 0] : !y to !y
      %m = arith.subi %n, %c1 : index
      %s = func.call @flip(%t, %m) : (!y, index) -> !y
      scf.yield %s : !y
    } else {
      scf.yield %y : !y
    }
    return %r : !y
  }
  gpu.func @recursive(%C: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c3 = arith.constant 3 : index
    %out = xegpu.create_nd_tdesc %C : memref<64x64xf32> -> !out
    %y = xegpu.load_nd %out[0, 0] : !out -> !y
    %r = func.call @flip(%y, %c3) : (!y, index) -> !y
    xegpu.store_nd %r, %out[0, 0] : !y, !out
    gpu.return
  }
}
// RUN: laneflow compile %s --target pvc -o %t.spv && %spirv-val %t.spv
