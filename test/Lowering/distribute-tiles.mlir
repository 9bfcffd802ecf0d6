// RUN: laneflow-opt %s --laneflow-assign-layouts --laneflow-distribute-tiles | FileCheck %s --implicit-check-not=tensor_desc

// Each of 16 lanes has two elements of the row, and the loop carries them.
// CHECK:         xevm.blockload2d
// CHECK:         scf.for {{.*}} -> (vector<2xf32>)
// CHECK-COUNT-2:   arith.mulf {{.*}} : f32
// CHECK:         xevm.blockstore2d
!tile = !xegpu.tensor_desc<1x32xf32>
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @square(%a: memref<8x32xf32>, %n: index) kernel attributes {known_block_size = array<i32: 16, 1, 1>} {
    %row = xegpu.create_nd_tdesc %a : memref<8x32xf32> -> !tile
    %first = xegpu.load_nd %row[0, 0] : !tile -> vector<1x32xf32>
    %last = scf.for %i = %n to %n step %n iter_args(%x = %first) -> vector<1x32xf32> {
      %y = arith.mulf %x, %x : vector<1x32xf32>
      scf.yield %y : vector<1x32xf32>
    }
    xegpu.store_nd %last, %row[0, 0] : vector<1x32xf32>, !tile
    gpu.return
  }
}
