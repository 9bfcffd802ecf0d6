// The softmax of a constant tensor of one value.
func.func @main() -> (tensor<300x640xf32>) {
  %0 = arith.constant dense<2.0> : tensor<300x640xf32>
  %1 = tensor.empty() : tensor<300x640xf32>
  %2 = linalg.softmax dimension(1) ins(%0 : tensor<300x640xf32>) outs(%1 : tensor<300x640xf32>) -> tensor<300x640xf32>
  return %2 : tensor<300x640xf32>
}
