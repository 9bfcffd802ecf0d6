// With a rule for toy.flip, the load takes the store's layout, transposed.
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @flip(%A: memref<32x64xf32>, %B: memref<64x32xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %from = xegpu.create_nd_tdesc %A : memref<32x64xf32> -> !xegpu.tensor_desc<32x64xf32>
    %tile = xegpu.load_nd %from[0, 0] : !xegpu.tensor_desc<32x64xf32> -> vector<32x64xf32>
    %flipped = "toy.flip"(%tile) : (vector<32x64xf32>) -> vector<64x32xf32>
    %to = xegpu.create_nd_tdesc %B : memref<64x32xf32> -> !xegpu.tensor_desc<64x32xf32>
    xegpu.store_nd %flipped, %to[0, 0] : vector<64x32xf32>, !xegpu.tensor_desc<64x32xf32>
    gpu.return
  }
}
