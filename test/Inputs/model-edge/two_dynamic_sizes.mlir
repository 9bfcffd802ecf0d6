// A product on a batch of sequences, both of dynamic size.
module {
  func.func @f(%arg0: tensor<?x?x64xf32>, %arg1: tensor<64x64xf32>) -> tensor<?x?x64xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x?x64xf32>
    %dim_0 = tensor.dim %arg0, %c1 : tensor<?x?x64xf32>
    %0 = arith.muli %dim, %dim_0 : index
    %1 = math.tanh %arg0 : tensor<?x?x64xf32>
    %collapsed = tensor.collapse_shape %1 [[0, 1], [2]] : tensor<?x?x64xf32> into tensor<?x64xf32>
    %2 = tensor.empty(%0) : tensor<?x64xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<?x64xf32>) -> tensor<?x64xf32>
    %4 = linalg.matmul ins(%collapsed, %arg1 : tensor<?x64xf32>, tensor<64x64xf32>) outs(%3 : tensor<?x64xf32>) -> tensor<?x64xf32>
    %expanded = tensor.expand_shape %4 [[0, 1], [2]] output_shape [%dim, %dim_0, 64] : tensor<?x64xf32> into tensor<?x?x64xf32>
    %5 = math.tanh %expanded : tensor<?x?x64xf32>
    return %5 : tensor<?x?x64xf32>
  }
}
