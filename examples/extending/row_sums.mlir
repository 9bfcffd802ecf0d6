// A tile kernel that names no vendor: Y = X less the sum of each row.
gpu.module @kernels {
  gpu.func @row_sums(%X: memref<8x64xf32>, %Y: memref<8x64xf32>) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f32
    %zeros = arith.constant dense<0.0> : vector<8xf32>
    %x = vector.transfer_read %X[%c0, %c0], %pad : memref<8x64xf32>, vector<8x64xf32>
    %sums = vector.multi_reduction <add>, %x, %zeros [1] : vector<8x64xf32> to vector<8xf32>
    %column = vector.shape_cast %sums : vector<8xf32> to vector<8x1xf32>
    %all = vector.broadcast %column : vector<8x1xf32> to vector<8x64xf32>
    %y = arith.subf %x, %all : vector<8x64xf32>
    vector.transfer_write %y, %Y[%c0, %c0] : vector<8x64xf32>, memref<8x64xf32>
    gpu.return
  }
}
