// A factor is read from the stack and overwritten there, with no barrier, before the product uses it.
gpu.module @kernels {
  gpu.func @read_then_overwritten(%X: memref<64xf32>, %Y: memref<f32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %own = memref.alloca() : memref<2xf32>
    %first = memref.load %X[%c1] : memref<64xf32>
    memref.store %first, %own[%c0] : memref<2xf32>
    %old = memref.load %own[%c0] : memref<2xf32>
    memref.store %zero, %own[%c0] : memref<2xf32>
    %factor = vector.broadcast %old : f32 to vector<64xf32>
    %x = vector.load %X[%c0] : memref<64xf32>, vector<64xf32>
    %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
                            iterator_types = ["reduction"]} %x, %factor, %zero : vector<64xf32>, vector<64xf32> into f32
    memref.store %dot, %Y[] : memref<f32>
    gpu.return
  }
}
