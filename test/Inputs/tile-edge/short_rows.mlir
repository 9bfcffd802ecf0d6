// Each row of A is one cp.async, which starts inside the mask and ends outside it.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @short_rows(%A: memref<64x8xf16>, %B: memref<8x16xf16>, %C: memref<64x16xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<64x16xf32>
    %mask = vector.constant_mask [64, 5] : vector<64x8xi1>
    %a = vector.transfer_read %A[%c0, %c0], %pad, %mask : memref<64x8xf16>, vector<64x8xf16>
    %b = vector.load %B[%c0, %c0] : memref<8x16xf16>, vector<8x16xf16>
    %c = vector.contract #product %a, %b, %zero : vector<64x8xf16>, vector<8x16xf16> into vector<64x16xf32>
    vector.store %c, %C[%c0, %c0] : memref<64x16xf32>, vector<64x16xf32>
    gpu.return
  }
}
