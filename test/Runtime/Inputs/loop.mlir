// Multiplies by one matrix again and again.
func.func @main(%x: tensor<64x64xf16>, %w: tensor<64x64xf16>, %n: index) -> tensor<64x64xf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant dense<0.0> : tensor<64x64xf16>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> tensor<64x64xf16> {
    %m = linalg.matmul ins(%a, %w : tensor<64x64xf16>, tensor<64x64xf16>) outs(%z : tensor<64x64xf16>) -> tensor<64x64xf16>
    scf.yield %m : tensor<64x64xf16>
  }
  return %r : tensor<64x64xf16>
}
