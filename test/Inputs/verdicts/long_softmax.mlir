// A softmax of bf16 rows of 4096, whose sum would stall in bf16.
func.func @main(%v1: tensor<2x4096xbf16>) -> (tensor<2x4096xbf16>) {
  %v2 = tensor.empty() : tensor<2x4096xbf16>
  %v3 = linalg.softmax dimension(1) ins(%v1 : tensor<2x4096xbf16>) outs(%v2 : tensor<2x4096xbf16>) -> tensor<2x4096xbf16>
  return %v3 : tensor<2x4096xbf16>
}
