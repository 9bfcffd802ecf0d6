// Sizes, strides and the trip count are known only at run time.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @dynamic_sizes(%A: memref<?x?xf16>, %B: memref<?x?xf16>, %C: memref<?x?xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<32x32xf32>
    %depth = memref.dim %A, %c1 : memref<?x?xf16>
    %all = scf.for %k = %c0 to %depth step %c16 iter_args(%sum = %zero) -> (vector<32x32xf32>) {
      %a = vector.transfer_read %A[%c0, %k], %pad : memref<?x?xf16>, vector<32x16xf16>
      %b = vector.transfer_read %B[%k, %c0], %pad : memref<?x?xf16>, vector<16x32xf16>
      %next = vector.contract #product %a, %b, %sum : vector<32x16xf16>, vector<16x32xf16> into vector<32x32xf32>
      scf.yield %next : vector<32x32xf32>
    }
    vector.transfer_write %all, %C[%c0, %c0] : vector<32x32xf32>, memref<?x?xf32>
    gpu.return
  }
}
