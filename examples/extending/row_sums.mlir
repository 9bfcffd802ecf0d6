// A tile kernel that names no vendor: the sum of each row of a constant tile.
gpu.module @kernels {
  gpu.func @row_sums(%x: f32, %o: memref<8xf32>) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %steps = vector.step : vector<512xindex>
    %whole = arith.index_cast %steps : vector<512xindex> to vector<512xi32>
    %reals = arith.sitofp %whole : vector<512xi32> to vector<512xf32>
    %tile = vector.shape_cast %reals : vector<512xf32> to vector<8x64xf32>
    %start = vector.broadcast %x : f32 to vector<8xf32>
    %sums = vector.multi_reduction <add>, %tile, %start [1] : vector<8x64xf32> to vector<8xf32>
    vector.store %sums, %o[%c0] : memref<8xf32>, vector<8xf32>
    gpu.return
  }
}
