// A trace, a sum whose input map has a constant, and a row that is put into zeros.
func.func @main(%x: tensor<9x9xf32>, %y: tensor<5x1x7xf32>, %row: tensor<8xf32>) -> (tensor<f32>, tensor<5xf32>, tensor<4x8xf32>) {
  %z0 = arith.constant dense<9.0> : tensor<f32>
  %z1 = arith.constant dense<0.0> : tensor<5xf32>
  %z2 = arith.constant dense<0.0> : tensor<4x8xf32>
  %trace = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<9x9xf32>) outs(%z0 : tensor<f32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<f32>
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, 0, j)>, affine_map<(i, j) -> (i)>],
                          iterator_types = ["parallel", "reduction"]} ins(%y : tensor<5x1x7xf32>) outs(%z1 : tensor<5xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<5xf32>
  %one = tensor.insert_slice %row into %z2[2, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
  return %trace, %sums, %one : tensor<f32>, tensor<5xf32>, tensor<4x8xf32>
}
