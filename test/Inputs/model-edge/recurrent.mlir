// A recurrent layer: a host loop carries the state, and writes each step into the result.
func.func @main(%x: tensor<6x16x32xf32>, %w: tensor<32x32xf32>, %first: tensor<16x32xf32>) -> tensor<6x16x32xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %empty = tensor.empty() : tensor<6x16x32xf32>
  %last:2 = scf.for %t = %c0 to %c6 step %c1 iter_args(%h = %first, %all = %empty)
      -> (tensor<16x32xf32>, tensor<6x16x32xf32>) {
    %step = tensor.extract_slice %x[%t, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<6x16x32xf32> to tensor<16x32xf32>
    %sum = linalg.matmul ins(%h, %w : tensor<16x32xf32>, tensor<32x32xf32>) outs(%step : tensor<16x32xf32>) -> tensor<16x32xf32>
    %next = math.tanh %sum : tensor<16x32xf32>
    %more = tensor.insert_slice %next into %all[%t, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<16x32xf32> into tensor<6x16x32xf32>
    scf.yield %next, %more : tensor<16x32xf32>, tensor<6x16x32xf32>
  }
  return %last#1 : tensor<6x16x32xf32>
}
