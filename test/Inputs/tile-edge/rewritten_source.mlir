// Each iteration reads what the one before it wrote, so nothing may run ahead.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @rewritten_source(%A: memref<128x32xf16>, %B: memref<32x32xf16>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c96 = arith.constant 96 : index
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<32x32xf16>
    %b = vector.transfer_read %B[%c0, %c0], %pad : memref<32x32xf16>, vector<32x32xf16>
    scf.for %i = %c0 to %c96 step %c32 {
      %a = vector.transfer_read %A[%i, %c0], %pad : memref<128x32xf16>, vector<32x32xf16>
      %c = vector.contract #product %a, %b, %zero : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf16>
      %below = arith.addi %i, %c32 : index
      vector.transfer_write %c, %A[%below, %c0] : vector<32x32xf16>, memref<128x32xf16>
    }
    gpu.return
  }
}
