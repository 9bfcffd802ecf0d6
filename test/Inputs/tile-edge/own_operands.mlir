// A product of operands that the kernel itself put into shared memory.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @own_operands(%A: memref<32x32xf16>, %C: memref<32x32xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %zero = arith.constant dense<0.0> : vector<32x32xf32>
    %shared = memref.alloca() : memref<32x40xf16, 3>
    %x = vector.load %A[%c0, %c0] : memref<32x32xf16>, vector<32x32xf16>
    vector.store %x, %shared[%c0, %c0] : memref<32x40xf16, 3>, vector<32x32xf16>
    %a = vector.load %shared[%c0, %c0] : memref<32x40xf16, 3>, vector<32x32xf16>
    %c = vector.contract #product %a, %a, %zero : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
    vector.store %c, %C[%c0, %c0] : memref<32x32xf32>, vector<32x32xf32>
    gpu.return
  }
}
