// RUN: laneflow check %s --op-level subgroup | FileCheck %s
// CHECK: block_loads 4, block_stores 4

!d = !xegpu.tensor_desc<8x16xf32>
gpu.module @m [#xevm.target<chip = "bmg">] {
  gpu.func @k(%A: memref<32x16xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c8 = arith.constant 8 : index
    %id = gpu.subgroup_id : index
    %row = arith.muli %id, %c8 : index
    %d = xegpu.create_nd_tdesc %A : memref<32x16xf32> -> !d
    %x = xegpu.load_nd %d[%row, 0] : !d -> vector<8x16xf32>
    %y = arith.negf %x : vector<8x16xf32>
    xegpu.store_nd %y, %d[%row, 0] : vector<8x16xf32>, !d
    gpu.return
  }
}
