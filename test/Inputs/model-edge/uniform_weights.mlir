// A linear layer whose weights are one constant value, as in models saved without their weights.
func.func @main(%x: tensor<256x512xf32>) -> (tensor<256x512xf32>) {
  %0 = arith.constant dense<0.25> : tensor<512x512xf32>
  %1 = arith.constant 0.0 : f32
  %2 = tensor.empty() : tensor<256x512xf32>
  %3 = linalg.fill ins(%1 : f32) outs(%2 : tensor<256x512xf32>) -> tensor<256x512xf32>
  %4 = linalg.matmul ins(%x, %0 : tensor<256x512xf32>, tensor<512x512xf32>) outs(%3 : tensor<256x512xf32>) -> tensor<256x512xf32>
  return %4 : tensor<256x512xf32>
}
