// Two reductions over all subgroups, which use the same shared memory one after the other.
gpu.module @kernels {
  gpu.func @two_exchanges(%X: memref<8192xf32>, %Y: memref<8192xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 256, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %x = vector.load %X[%c0] : memref<8192xf32>, vector<8192xf32>
    %most = vector.reduction <maximumf>, %x : vector<8192xf32> into f32
    %least = vector.reduction <minimumf>, %x : vector<8192xf32> into f32
    %range = arith.subf %most, %least : f32
    %scale = vector.broadcast %range : f32 to vector<8192xf32>
    %y = arith.mulf %x, %scale : vector<8192xf32>
    vector.store %y, %Y[%c0] : memref<8192xf32>, vector<8192xf32>
    gpu.return
  }
}
