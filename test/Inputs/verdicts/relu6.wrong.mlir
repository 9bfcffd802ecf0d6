// A wrong copy of relu6.mlir, which has no upper limit.
#map = affine_map<(d0) -> (d0)>
module {
  func.func @main(%arg0: tensor<2048xf32>, %arg1: tensor<2048xf32>) -> tensor<2048xf32> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg0, %arg1 : tensor<2048xf32>, tensor<2048xf32>) outs(%arg0 : tensor<2048xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %cst = arith.constant 0.000000e+00 : f32
      %cst_1 = arith.constant 6.000000e+00 : f32
      %1 = arith.maximumf %in, %cst : f32
      %2 = arith.maximumf %1, %cst : f32
      linalg.yield %2 : f32
    } -> tensor<2048xf32>
    return %0 : tensor<2048xf32>
  }
}
