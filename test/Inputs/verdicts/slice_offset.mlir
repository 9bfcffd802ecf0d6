// Overwrites one of a few planes with a number.
func.func @main(%x: tensor<2x5x5xf32>, %plane: index) -> (tensor<2x5x5xf32>) {
  %0 = arith.constant 1.5 : f32
  %1 = tensor.empty() : tensor<5x5xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<5x5xf32>) -> tensor<5x5xf32>
  %3 = tensor.insert_slice %2 into %x[%plane, 0, 0] [1, 5, 5] [1, 1, 1] : tensor<5x5xf32> into tensor<2x5x5xf32>
  return %3 : tensor<2x5x5xf32>
}
