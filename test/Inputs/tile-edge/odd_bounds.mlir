// Aligned rows that end inside a run of four, and a mask whose bound is negative.
gpu.module @kernels {
  gpu.func @odd_bounds(%X: memref<16x32xf32>, %Y: memref<16x32xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c30 = arith.constant 30 : index
    %negative = arith.constant -3 : index
    %pad = arith.constant 0.0 : f32
    %ones = arith.constant dense<1.0> : vector<16x32xf32>
    %most = vector.create_mask %c16, %c30 : vector<16x32xi1>
    %none = vector.create_mask %c16, %negative : vector<16x32xi1>
    %x = vector.transfer_read %X[%c0, %c0], %pad : memref<16x32xf32>, vector<16x32xf32>
    %y = arith.select %none, %ones, %x : vector<16x32xi1>, vector<16x32xf32>
    vector.transfer_write %y, %Y[%c0, %c0], %most : vector<16x32xf32>, memref<16x32xf32>
    gpu.return
  }
}
