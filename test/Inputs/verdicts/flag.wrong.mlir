// A wrong copy of flag.mlir, which takes cos for sin.
module {
  func.func @main(%arg0: tensor<2048xf32>, %arg1: i1) -> tensor<2048xf32> {
    %0 = scf.if %arg1 -> (tensor<2048xf32>) {
      %1 = math.exp %arg0 : tensor<2048xf32>
      scf.yield %1 : tensor<2048xf32>
    } else {
      %1 = math.cos %arg0 : tensor<2048xf32>
      scf.yield %1 : tensor<2048xf32>
    }
    return %0 : tensor<2048xf32>
  }
}
