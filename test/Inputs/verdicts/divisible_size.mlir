// A dynamic size that must be a multiple of 3.
module {
  func.func @main(%arg0: tensor<?xf32>) -> tensor<?x3xf32> {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?xf32>
    %0 = arith.divui %dim, %c3 : index
    %expanded = tensor.expand_shape %arg0 [[0, 1]] output_shape [%0, 3] : tensor<?xf32> into tensor<?x3xf32>
    %1 = math.exp %expanded : tensor<?x3xf32>
    return %1 : tensor<?x3xf32>
  }
}
