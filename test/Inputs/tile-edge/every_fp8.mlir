// Each code of both 8-bit floats, NaN and subnormals too, times one.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
gpu.module @kernels {
  gpu.func @every_fp8(%C: memref<256x16xi32>, %D: memref<256x16xi32>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %steps = vector.step : vector<256xindex>
    %codes = arith.index_cast %steps : vector<256xindex> to vector<256xi8>
    %rows = vector.broadcast %codes : vector<256xi8> to vector<32x256xi8>
    %columns = vector.transpose %rows, [1, 0] : vector<32x256xi8> to vector<256x32xi8>
    %zero = arith.constant dense<0.0> : vector<256x16xf32>
    %nan = arith.constant dense<-1> : vector<256x16xi32>
    %a4 = arith.bitcast %columns : vector<256x32xi8> to vector<256x32xf8E4M3FN>
    %b4 = arith.constant dense<1.0> : vector<32x16xf8E4M3FN>
    %c4 = vector.contract #product %a4, %b4, %zero : vector<256x32xf8E4M3FN>, vector<32x16xf8E4M3FN> into vector<256x16xf32>
    %bits4 = arith.bitcast %c4 : vector<256x16xf32> to vector<256x16xi32>
    %ordered4 = arith.cmpf ord, %c4, %c4 : vector<256x16xf32>
    %exact4 = arith.select %ordered4, %bits4, %nan : vector<256x16xi1>, vector<256x16xi32>
    vector.store %exact4, %C[%c0, %c0] : memref<256x16xi32>, vector<256x16xi32>
    %a5 = arith.bitcast %columns : vector<256x32xi8> to vector<256x32xf8E5M2>
    %b5 = arith.constant dense<1.0> : vector<32x16xf8E5M2>
    %c5 = vector.contract #product %a5, %b5, %zero : vector<256x32xf8E5M2>, vector<32x16xf8E5M2> into vector<256x16xf32>
    %bits5 = arith.bitcast %c5 : vector<256x16xf32> to vector<256x16xi32>
    %ordered5 = arith.cmpf ord, %c5, %c5 : vector<256x16xf32>
    %exact5 = arith.select %ordered5, %bits5, %nan : vector<256x16xi1>, vector<256x16xi32>
    vector.store %exact5, %D[%c0, %c0] : memref<256x16xi32>, vector<256x16xi32>
    gpu.return
  }
}
