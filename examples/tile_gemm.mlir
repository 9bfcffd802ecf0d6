// C = A * B. Each workgroup of 128 threads makes a 128x128 tile of C. Nothing here names a vendor or a layout.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @gemm(%A: memref<256x128xf16>, %B: memref<128x128xf16>, %C: memref<256x128xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 2, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<128x128xf32>
    %block = gpu.block_id x
    %m = arith.muli %block, %c128 : index
    %sum = scf.for %k = %c0 to %c128 step %c32 iter_args(%acc = %zero) -> (vector<128x128xf32>) {
      %a = vector.transfer_read %A[%m, %k], %pad : memref<256x128xf16>, vector<128x32xf16>
      %b = vector.transfer_read %B[%k, %c0], %pad : memref<128x128xf16>, vector<32x128xf16>
      %next = vector.contract #product %a, %b, %acc : vector<128x32xf16>, vector<32x128xf16> into vector<128x128xf32>
      scf.yield %next : vector<128x128xf32>
    }
    vector.transfer_write %sum, %C[%m, %c0] : vector<128x128xf32>, memref<256x128xf32>
    gpu.return
  }
}
