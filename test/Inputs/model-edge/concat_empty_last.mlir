// Concatenates 4x8 with an empty 4x0, and takes exp.
func.func @main(%c: tensor<4x0xf16>, %k: tensor<4x8xf16>) -> (tensor<4x8xf16>) {
  %r = tensor.concat dim(1) %k, %c : (tensor<4x8xf16>, tensor<4x0xf16>) -> tensor<4x8xf16>
  %s = math.exp %r : tensor<4x8xf16>
  return %s : tensor<4x8xf16>
}
