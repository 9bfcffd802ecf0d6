// A wrong copy of long_product.mlir, which returns zeros.
func.func @main(%v1: tensor<16x14336xbf16>, %v2: tensor<14336x16xbf16>) -> (tensor<16x16xbf16>) {
  %v3 = arith.constant 0.0 : bf16
  %v4 = tensor.empty() : tensor<16x16xbf16>
  %v5 = linalg.fill ins(%v3 : bf16) outs(%v4 : tensor<16x16xbf16>) -> tensor<16x16xbf16>
  return %v5 : tensor<16x16xbf16>
}
