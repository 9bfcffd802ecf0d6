// Gathers, scatters, masked loads and stores, and masked reductions.
gpu.module @kernels {
  gpu.func @gathers(%X: memref<256xf32>, %Y: memref<256xf32>, %Z: memref<128xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c100 = arith.constant 100 : index
    %ones = arith.constant dense<1.0> : vector<128xf32>
    %steps = vector.step : vector<128xindex>
    %even = arith.addi %steps, %steps : vector<128xindex>
    %mask = vector.create_mask %c100 : vector<128xi1>
    %x = vector.gather %X[%c0] [%even], %mask, %ones
        : memref<256xf32>, vector<128xindex>, vector<128xi1>, vector<128xf32> into vector<128xf32>
    %y = vector.maskedload %X[%c100], %mask, %x : memref<256xf32>, vector<128xi1>, vector<128xf32> into vector<128xf32>
    %most = vector.mask %mask { vector.reduction <minimumf>, %y : vector<128xf32> into f32 } : vector<128xi1> -> f32
    %all = vector.broadcast %most : f32 to vector<128xf32>
    %sum = arith.addf %x, %all : vector<128xf32>
    vector.scatter %Y[%c0] [%even], %mask, %sum : memref<256xf32>, vector<128xindex>, vector<128xi1>, vector<128xf32>
    vector.maskedstore %Z[%c0], %mask, %y : memref<128xf32>, vector<128xi1>, vector<128xf32>
    gpu.return
  }
}
