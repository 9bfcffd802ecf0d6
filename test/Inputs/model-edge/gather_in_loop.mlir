// Gathers in a parallel loop.
module {
  func.func @main(%arg0: tensor<10xf32>, %arg1: tensor<4xi32>) -> tensor<4xf32> {
    %0 = tensor.empty() : tensor<4xf32>
    %1 = scf.forall (%arg2) in (4) shared_outs(%arg3 = %0) -> (tensor<4xf32>) {
      %extracted = tensor.extract %arg1[%arg2] : tensor<4xi32>
      %2 = arith.index_cast %extracted : i32 to index
      %extracted_0 = tensor.extract %arg0[%2] : tensor<10xf32>
      %splat = tensor.splat %extracted_0 : tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %splat into %arg3[%arg2] [1] [1] : tensor<1xf32> into tensor<4xf32>
      }
    }
    return %1 : tensor<4xf32>
  }
}
