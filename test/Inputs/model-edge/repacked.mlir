// Unpack, a reshape whose groups do not nest, an upsampling, a flip, and the "any" of each row.
func.func @main(%x: tensor<2x3x4x8xf32>) -> (tensor<10x24xf32>, tensor<10xi1>) {
  %c23 = arith.constant 23 : index
  %shape = arith.constant dense<[10, 12]> : tensor<2xi64>
  %limit = arith.constant dense<0.9> : tensor<10x24xf32>
  %false = arith.constant dense<false> : tensor<10xi1>
  %e0 = tensor.empty() : tensor<6x20xf32>
  %plain = linalg.unpack %x inner_dims_pos = [0, 1] inner_tiles = [4, 8] into %e0 : tensor<2x3x4x8xf32> -> tensor<6x20xf32>
  %rows = tensor.reshape %plain(%shape) : (tensor<6x20xf32>, tensor<2xi64>) -> tensor<10x12xf32>
  %e1 = tensor.empty() : tensor<10x24xf32>
  %wide = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j floordiv 2)>, affine_map<(i, j) -> (i, j)>],
                          iterator_types = ["parallel", "parallel"]} ins(%rows : tensor<10x12xf32>) outs(%e1 : tensor<10x24xf32>) {
  ^bb0(%v: f32, %o: f32):
    linalg.yield %v : f32
  } -> tensor<10x24xf32>
  %flipped = tensor.generate {
  ^bb0(%i: index, %j: index):
    %k = arith.subi %c23, %j : index
    %v = tensor.extract %wide[%i, %k] : tensor<10x24xf32>
    tensor.yield %v : f32
  } : tensor<10x24xf32>
  %large = arith.cmpf ogt, %flipped, %limit : tensor<10x24xf32>
  %any = linalg.reduce { arith.ori } ins(%large : tensor<10x24xi1>) outs(%false : tensor<10xi1>) dimensions = [1]
  return %flipped, %any : tensor<10x24xf32>, tensor<10xi1>
}
