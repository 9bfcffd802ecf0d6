// A product that is summed in f16, plus a bias, then ReLU.
func.func @main(%x: tensor<128x128xf16>, %y: tensor<128x128xf16>, %bias: tensor<128x128xf16>) -> (tensor<128x128xf16>) {
  %0 = arith.constant 0.0 : f16
  %1 = tensor.empty() : tensor<128x128xf16>
  %2 = linalg.fill ins(%0 : f16) outs(%1 : tensor<128x128xf16>) -> tensor<128x128xf16>
  %3 = linalg.matmul ins(%x, %y : tensor<128x128xf16>, tensor<128x128xf16>) outs(%2 : tensor<128x128xf16>) -> tensor<128x128xf16>
  %4 = tensor.empty() : tensor<128x128xf16>
  %5 = linalg.add ins(%3, %bias : tensor<128x128xf16>, tensor<128x128xf16>) outs(%4 : tensor<128x128xf16>) -> tensor<128x128xf16>
  %6 = arith.constant 0.0 : f16
  %7 = tensor.empty() : tensor<128x128xf16>
  %8 = linalg.fill ins(%6 : f16) outs(%7 : tensor<128x128xf16>) -> tensor<128x128xf16>
  %9 = tensor.empty() : tensor<128x128xf16>
  %10 = linalg.max ins(%5, %8 : tensor<128x128xf16>, tensor<128x128xf16>) outs(%9 : tensor<128x128xf16>) -> tensor<128x128xf16>
  return %10 : tensor<128x128xf16>
}
