// Argmax as JAX spells it: positions come from an iota, ties compare them, and the first NaN wins.
func.func @main(%x: tensor<5x300xf32>) -> (tensor<5xf32>, tensor<5xi32>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<5xf32>
  %zero = arith.constant dense<0> : tensor<5xi32>
  %empty = tensor.empty() : tensor<5x300xi32>
  %iota = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%empty : tensor<5x300xi32>) {
  ^bb0(%o: i32):
    %j = linalg.index 1 : index
    %r = arith.index_cast %j : index to i32
    linalg.yield %r : i32
  } -> tensor<5x300xi32>
  %best:2 = linalg.reduce ins(%x, %iota : tensor<5x300xf32>, tensor<5x300xi32>)
      outs(%lowest, %zero : tensor<5xf32>, tensor<5xi32>) dimensions = [1]
    (%v: f32, %j: i32, %max: f32, %at: i32) {
      %greater = arith.cmpf ogt, %max, %v : f32
      %nan = arith.cmpf une, %max, %max : f32
      %keep = arith.ori %greater, %nan : i1
      %equal = arith.cmpf oeq, %max, %v : f32
      %earlier = arith.cmpi slt, %at, %j : i32
      %tie = arith.andi %equal, %earlier : i1
      %keep_at = arith.ori %keep, %tie : i1
      %new_max = arith.select %keep, %max, %v : f32
      %new_at = arith.select %keep_at, %at, %j : i32
      linalg.yield %new_max, %new_at : f32, i32
    }
  return %best#0, %best#1 : tensor<5xf32>, tensor<5xi32>
}
