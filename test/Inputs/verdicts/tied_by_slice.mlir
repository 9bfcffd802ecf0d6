// Only the sizes of its slice say that two dynamic sizes must be equal.
func.func @main(%part: tensor<?x1x?xf32>, %whole: tensor<?x9x?xf32>) -> tensor<?x9x?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %part, %c0 : tensor<?x1x?xf32>
  %y = tensor.insert_slice %part into %whole[0, 8, 0] [%n, 1, %n] [1, 1, 1] : tensor<?x1x?xf32> into tensor<?x9x?xf32>
  return %y : tensor<?x9x?xf32>
}
