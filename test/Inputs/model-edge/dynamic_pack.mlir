// Packs a matrix into tiles whose size is known at run time only.
func.func @main(%x: tensor<48x?xf32>) -> (tensor<6x1x8x?xf32>) {
  %0 = arith.constant 1 : index
  %1 = tensor.dim %x, %0 : tensor<48x?xf32>
  %2 = tensor.empty(%1) : tensor<6x1x8x?xf32>
  %3 = linalg.pack %x inner_dims_pos = [0, 1] inner_tiles = [8, %1] into %2 : tensor<48x?xf32> -> tensor<6x1x8x?xf32>
  return %3 : tensor<6x1x8x?xf32>
}
