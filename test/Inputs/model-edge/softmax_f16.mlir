// A softmax of 131072 f16 logits, whose sum may exceed the largest f16.
func.func @main(%v1: tensor<1x131072xf16>) -> (tensor<1x131072xf16>) {
  %v2 = tensor.empty() : tensor<1x131072xf16>
  %v3 = linalg.softmax dimension(1) ins(%v1 : tensor<1x131072xf16>) outs(%v2 : tensor<1x131072xf16>) -> tensor<1x131072xf16>
  return %v3 : tensor<1x131072xf16>
}
