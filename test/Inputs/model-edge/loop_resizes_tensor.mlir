// Appends three rows to a 4x8 cache in an scf.for, as a decoder does.
func.func @main(%prompt: tensor<4x8xf32>, %token: tensor<1x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %first = tensor.cast %prompt : tensor<4x8xf32> to tensor<?x8xf32>
  %cache = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> tensor<?x8xf32> {
    %new = tensor.concat dim(0) %old, %token : (tensor<?x8xf32>, tensor<1x8xf32>) -> tensor<?x8xf32>
    scf.yield %new : tensor<?x8xf32>
  }
  return %cache : tensor<?x8xf32>
}
