// (x * rsqrt(variance)) @ w, as in a batch norm. A negative variance would make every result NaN.
func.func @main(%v1: tensor<8x64xf32>, %v2: tensor<64xf32>, %v5: tensor<64x8xf32>) -> (tensor<8x8xf32>) {
  %v3 = tensor.empty() : tensor<8x64xf32>
  %v4 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v1, %v2 : tensor<8x64xf32>, tensor<64xf32>) outs(%v3 : tensor<8x64xf32>) {
  ^bb0(%x0: f32, %x1: f32, %o: f32):
    %s = math.rsqrt %x1 : f32
    %r = arith.mulf %x0, %s : f32
    linalg.yield %r : f32
  } -> tensor<8x64xf32>
  %v6 = arith.constant 0.0 : f32
  %v7 = tensor.empty() : tensor<8x8xf32>
  %v8 = linalg.fill ins(%v6 : f32) outs(%v7 : tensor<8x8xf32>) -> tensor<8x8xf32>
  %v9 = linalg.matmul  ins(%v4, %v5 : tensor<8x64xf32>, tensor<64x8xf32>) outs(%v8 : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %v9 : tensor<8x8xf32>
}
