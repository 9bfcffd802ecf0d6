// Gathers in a helper that a body calls.
#map = affine_map<(d0) -> (d0)>
module {
  func.func private @at(%arg0: tensor<10xf32>, %arg1: index) -> f32 {
    %extracted = tensor.extract %arg0[%arg1] : tensor<10xf32>
    return %extracted : f32
  }
  func.func @main(%arg0: tensor<10xf32>, %arg1: tensor<4xi32>) -> tensor<4xf32> {
    %0 = tensor.empty() : tensor<4xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg1 : tensor<4xi32>) outs(%0 : tensor<4xf32>) {
    ^bb0(%in: i32, %out: f32):
      %2 = arith.index_cast %in : i32 to index
      %3 = func.call @at(%arg0, %2) : (tensor<10xf32>, index) -> f32
      linalg.yield %3 : f32
    } -> tensor<4xf32>
    return %1 : tensor<4xf32>
  }
}
