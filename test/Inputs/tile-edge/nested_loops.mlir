// Pipelines inside each other, a conversion and a helper between their stages, and a loop in i32 over subviews.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  func.func private @step(%a: vector<32x32xf16>, %B: memref<96x32xf16>, %k: index, %sum: vector<32x32xf32>)
      -> vector<32x32xf32> {
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f16
    %b = vector.transfer_read %B[%k, %c0], %pad : memref<96x32xf16>, vector<32x32xf16>
    %next = vector.contract #product %a, %b, %sum : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
    return %next : vector<32x32xf32>
  }
  gpu.func @nested_loops(%A: memref<96x96xf16>, %B: memref<96x32xf16>, %C: memref<32x32xf32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c96 = arith.constant 96 : index
    %first = arith.constant 0 : i32
    %last = arith.constant 96 : i32
    %step = arith.constant 32 : i32
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<32x32xf32>
    %all = scf.for %i = %c0 to %c96 step %c32 iter_args(%outer = %zero) -> (vector<32x32xf32>) {
      %inner = scf.for %j = %first to %last step %step iter_args(%sum = %outer) -> (vector<32x32xf32>) : i32 {
        %k = arith.index_cast %j : i32 to index
        %view = memref.subview %A[%i, %k] [32, 32] [1, 1]
            : memref<96x96xf16> to memref<32x32xf16, strided<[96, 1], offset: ?>>
        %a = vector.transfer_read %view[%c0, %c0], %pad : memref<32x32xf16, strided<[96, 1], offset: ?>>, vector<32x32xf16>
        %next = func.call @step(%a, %B, %k, %sum)
            : (vector<32x32xf16>, memref<96x32xf16>, index, vector<32x32xf32>) -> vector<32x32xf32>
        scf.yield %next : vector<32x32xf32>
      }
      %half = arith.truncf %inner : vector<32x32xf32> to vector<32x32xf16>
      %b = vector.transfer_read %B[%i, %c0], %pad : memref<96x32xf16>, vector<32x32xf16>
      %next = vector.contract #product %b, %half, %zero : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
      scf.yield %next : vector<32x32xf32>
    }
    vector.transfer_write %all, %C[%c0, %c0] : vector<32x32xf32>, memref<32x32xf32>
    gpu.return
  }
}
