// Three buffers of 32 KiB, of which two live at once.
gpu.module @kernels {
  gpu.func @own_buffers(%X: memref<64x128xf32>, %Y: memref<128x64xf32>)
      workgroup(%first: memref<64x128xf32, #gpu.address_space<workgroup>>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f32
    %second = memref.alloca() : memref<64x128xf32, 3>
    %third = memref.alloc() : memref<64x128xf32, 3>
    %x = vector.transfer_read %X[%c0, %c0], %pad : memref<64x128xf32>, vector<64x128xf32>
    vector.transfer_write %x, %first[%c0, %c0] : vector<64x128xf32>, memref<64x128xf32, #gpu.address_space<workgroup>>
    vector.transfer_write %x, %second[%c0, %c0] : vector<64x128xf32>, memref<64x128xf32, 3>
    %a = vector.transfer_read %first[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
        : memref<64x128xf32, #gpu.address_space<workgroup>>, vector<128x64xf32>
    %flat = vector.shape_cast %a : vector<128x64xf32> to vector<64x128xf32>
    vector.transfer_write %flat, %third[%c0, %c0] : vector<64x128xf32>, memref<64x128xf32, 3>
    %b = vector.transfer_read %second[%c0, %c0], %pad : memref<64x128xf32, 3>, vector<64x128xf32>
    %c = vector.transfer_read %third[%c0, %c0], %pad : memref<64x128xf32, 3>, vector<64x128xf32>
    %sum = arith.addf %b, %c : vector<64x128xf32>
    vector.transfer_write %sum, %Y[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>}
        : vector<64x128xf32>, memref<128x64xf32>
    memref.dealloc %third : memref<64x128xf32, 3>
    gpu.return
  }
}
