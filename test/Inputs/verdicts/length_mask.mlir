// Zeroes what lies past a length.
#map = affine_map<(d0) -> (d0)>
module {
  func.func @main(%arg0: tensor<64xf32>, %arg1: i32) -> tensor<64xf32> {
    %0 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<64xf32>) outs(%arg0 : tensor<64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %1 = linalg.index 0 : index
      %2 = arith.index_cast %1 : index to i32
      %3 = arith.cmpi slt, %2, %arg1 : i32
      %cst = arith.constant 0.000000e+00 : f32
      %4 = arith.select %3, %in, %cst : f32
      linalg.yield %4 : f32
    } -> tensor<64xf32>
    return %0 : tensor<64xf32>
  }
}
