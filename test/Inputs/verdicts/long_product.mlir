// A bf16 product with K = 14336.
func.func @main(%v1: tensor<16x14336xbf16>, %v2: tensor<14336x16xbf16>) -> (tensor<16x16xbf16>) {
  %v3 = arith.constant 0.0 : bf16
  %v4 = tensor.empty() : tensor<16x16xbf16>
  %v5 = linalg.fill ins(%v3 : bf16) outs(%v4 : tensor<16x16xbf16>) -> tensor<16x16xbf16>
  %v6 = linalg.matmul  ins(%v1, %v2 : tensor<16x14336xbf16>, tensor<14336x16xbf16>) outs(%v5 : tensor<16x16xbf16>) -> tensor<16x16xbf16>
  return %v6 : tensor<16x16xbf16>
}
