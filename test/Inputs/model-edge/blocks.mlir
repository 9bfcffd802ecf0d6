// Products whose results only kernels read, in later blocks than their own.
func.func @main(%x: tensor<32x32xf32>, %w: tensor<32x32xf32>, %negate: i1) -> tensor<32x32xf32> {
  %zero = arith.constant dense<0.0> : tensor<32x32xf32>
  %first = linalg.matmul ins(%x, %w : tensor<32x32xf32>, tensor<32x32xf32>) outs(%zero : tensor<32x32xf32>) -> tensor<32x32xf32>
  %second = linalg.matmul ins(%w, %x : tensor<32x32xf32>, tensor<32x32xf32>) outs(%zero : tensor<32x32xf32>) -> tensor<32x32xf32>
  cf.cond_br %negate, ^difference, ^sum
^difference:
  %d = arith.subf %first, %second : tensor<32x32xf32>
  cf.br ^end(%d : tensor<32x32xf32>)
^sum:
  %s = arith.addf %first, %second : tensor<32x32xf32>
  cf.br ^end(%s : tensor<32x32xf32>)
^end(%result: tensor<32x32xf32>):
  return %result : tensor<32x32xf32>
}
