// The specification has a transposing load that gives each lane two adjacent
// rows, but Intel's compiler deals its rows in another order. So it is not used.
// RUN: laneflow check %s
// RUN: laneflow compile %s -o %t.spv && llvm-strings %t.spv | FileCheck %s --implicit-check-not=transpose_32b_32r
// CHECK: two_rows

!rows = !xegpu.tensor_desc<32x16xf32, #xegpu.layout<lane_layout = [16, 1], lane_data = [2, 1]>>
gpu.module @m [#xevm.target<chip = "pvc">] {
  gpu.func @two_rows(%A: memref<32x16xf32>, %B: memref<32x16xf32>) kernel
      attributes {known_block_size = array<i32: 16, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %from = xegpu.create_nd_tdesc %A : memref<32x16xf32> -> !rows
    %to = xegpu.create_nd_tdesc %B : memref<32x16xf32> -> !rows
    %a = xegpu.load_nd %from[0, 0] : !rows -> vector<32x16xf32>
    xegpu.store_nd %a, %to[0, 0] : vector<32x16xf32>, !rows
    gpu.return
  }
}
