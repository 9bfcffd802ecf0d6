// Most of a factor is a constant, which the SPIR-V back end must not see as a cast of one.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @constant_factors(%A: memref<8x16xf16>, %B: memref<16x16xf16>, %C: memref<8x16xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %twos = arith.constant dense<2.0> : vector<16x16xf16>
    %zero = arith.constant dense<0.0> : vector<8x16xf32>
    %a = vector.load %A[%c0, %c0] : memref<8x16xf16>, vector<8x16xf16>
    %row = vector.load %B[%c0, %c0] : memref<16x16xf16>, vector<16xf16>
    %b = vector.insert %row, %twos[15] : vector<16xf16> into vector<16x16xf16>
    %c = vector.contract #product %a, %b, %zero : vector<8x16xf16>, vector<16x16xf16> into vector<8x16xf32>
    vector.store %c, %C[%c0, %c0] : memref<8x16xf32>, vector<8x16xf32>
    gpu.return
  }
}
