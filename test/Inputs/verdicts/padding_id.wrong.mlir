// A wrong copy of padding_id.mlir, which keeps it.
#map = affine_map<(d0) -> (d0)>
module {
  func.func @main(%arg0: tensor<64xi64>, %arg1: tensor<64xi64>) -> tensor<64xi64> {
    %0 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg0, %arg1 : tensor<64xi64>, tensor<64xi64>) outs(%arg0 : tensor<64xi64>) {
    ^bb0(%in: i64, %in_0: i64, %out: i64):
      %c-100_i64 = arith.constant -100 : i64
      %1 = arith.cmpi eq, %in, %c-100_i64 : i64
      %2 = arith.select %1, %in, %in : i64
      linalg.yield %2 : i64
    } -> tensor<64xi64>
    return %0 : tensor<64xi64>
  }
}
