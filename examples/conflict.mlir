// o = s * s for s = 2 * x * y. As the left operand, s is needed in whole rows, and
// as the right one in whole columns.
!half = vector<64x64xf16>
!full = vector<64x64xf32>
!input = !xegpu.tensor_desc<64x64xf16>
!output = !xegpu.tensor_desc<64x64xf32>
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @square(%X: memref<64x64xf16>, %Y: memref<64x64xf16>, %O: memref<64x64xf32>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %from_x = xegpu.create_nd_tdesc %X : memref<64x64xf16> -> !input
    %from_y = xegpu.create_nd_tdesc %Y : memref<64x64xf16> -> !input
    %to = xegpu.create_nd_tdesc %O : memref<64x64xf32> -> !output
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %x = xegpu.load_nd %from_x[0, 0] : !input -> !half
    %y = xegpu.load_nd %from_y[0, 0] : !input -> !half
    %zero = arith.constant dense<0.0> : !full
    %sum = scf.for %k = %c0 to %c2 step %c1 iter_args(%partial = %zero) -> !full {
      %next = xegpu.dpas %x, %y, %partial : !half, !half, !full -> !full
      scf.yield %next : !full
    }
    %s = arith.truncf %sum : !full to !half
    %o = xegpu.dpas %s, %s : !half, !half -> !full
    xegpu.store_nd %o, %to[0, 0] : !full, !output
    gpu.return
  }
}
