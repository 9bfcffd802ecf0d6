// Sums of exp(x - max x) over rows of 20000.
func.func @main(%v1: tensor<2x20000xf32>) -> (tensor<2xf32>) {
  %v2 = arith.constant 0xFF800000 : f32
  %v3 = tensor.empty() : tensor<2xf32>
  %v4 = linalg.fill ins(%v2 : f32) outs(%v3 : tensor<2xf32>) -> tensor<2xf32>
  %v5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<2x20000xf32>) outs(%v4 : tensor<2xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %r = arith.maximumf %x0, %o : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %v6 = tensor.empty() : tensor<2x20000xf32>
  %v7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v1, %v5 : tensor<2x20000xf32>, tensor<2xf32>) outs(%v6 : tensor<2x20000xf32>) {
  ^bb0(%x0: f32, %x1: f32, %o: f32):
    %d = arith.subf %x0, %x1 : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<2x20000xf32>
  %v8 = arith.constant 0.0 : f32
  %v9 = tensor.empty() : tensor<2xf32>
  %v10 = linalg.fill ins(%v8 : f32) outs(%v9 : tensor<2xf32>) -> tensor<2xf32>
  %v11 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%v7 : tensor<2x20000xf32>) outs(%v10 : tensor<2xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %r = arith.addf %x0, %o : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %v11 : tensor<2xf32>
}
