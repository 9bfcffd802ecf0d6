// Flattens a tensor with a dynamic and a zero dimension.
func.func @main(%a1: tensor<?x0xi32>) -> (tensor<?xi32>) {
  %v3 = tensor.collapse_shape %a1 [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>
  return %v3 : tensor<?xi32>
}
