// A kernel stores a tile through one argument and loads it, transposed, through
// another. Only if they overlap does it need a barrier in between.
// RUN: laneflow check %s --target pvc --entry same --json | FileCheck %s --check-prefix=SAME
// RUN: laneflow check %s --target pvc --entry apart --json | FileCheck %s --check-prefix=APART
// SAME: "barriers": {{[1-9]}}
// APART: "barriers": 0,

!matrix = memref<64x64xf32>
!tile = !xegpu.tensor_desc<64x64xf32>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @pass_on(%a: !matrix, %to: !matrix, %from: !matrix, %o: !matrix) kernel {
      %source = xegpu.create_nd_tdesc %a : !matrix -> !tile
      %middle = xegpu.create_nd_tdesc %to : !matrix -> !tile
      %again = xegpu.create_nd_tdesc %from : !matrix -> !tile
      %target = xegpu.create_nd_tdesc %o : !matrix -> !tile
      %x = xegpu.load_nd %source[0, 0] : !tile -> vector<64x64xf32>
      xegpu.store_nd %x, %middle[0, 0] : vector<64x64xf32>, !tile
      %y = xegpu.load_nd %again[0, 0] : !tile -> vector<64x64xf32>
      %t = vector.transpose %y, [1, 0] : vector<64x64xf32> to vector<64x64xf32>
      xegpu.store_nd %t, %target[0, 0] : vector<64x64xf32>, !tile
      gpu.return
    }
  }
  func.func @apart(%a: !matrix, %to: !matrix, %from: !matrix, %o: !matrix) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@pass_on blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1)
        args(%a : !matrix, %to : !matrix, %from : !matrix, %o : !matrix)
    return
  }
  func.func @same(%a: !matrix, %middle: !matrix, %o: !matrix) {
    call @apart(%a, %middle, %middle, %o) : (!matrix, !matrix, !matrix, !matrix) -> ()
    return
  }
}
