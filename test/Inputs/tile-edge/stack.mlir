// A buffer on the stack, which every thread has for itself, and a tile of no dimension.
gpu.module @kernels {
  gpu.func @stack(%X: memref<4x4xf32>, %S: memref<f32>, %Y: memref<4x4xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f32
    %own = memref.alloca() : memref<4x4xf32>
    %x = vector.transfer_read %X[%c0, %c0], %pad : memref<4x4xf32>, vector<4x4xf32>
    vector.transfer_write %x, %own[%c0, %c0] : vector<4x4xf32>, memref<4x4xf32>
    %turned = vector.transfer_read %own[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
        : memref<4x4xf32>, vector<4x4xf32>
    %s = vector.transfer_read %S[], %pad : memref<f32>, vector<f32>
    %scale = vector.broadcast %s : vector<f32> to vector<4x4xf32>
    %y = arith.mulf %turned, %scale : vector<4x4xf32>
    vector.transfer_write %y, %Y[%c0, %c0] : vector<4x4xf32>, memref<4x4xf32>
    gpu.return
  }
}
