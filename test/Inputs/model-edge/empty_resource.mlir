// Concatenates an empty dense_resource.
module {
  func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
    %cst = arith.constant dense_resource<b> : tensor<0xf32>
    %concat = tensor.concat dim(0) %arg0, %cst : (tensor<4xf32>, tensor<0xf32>) -> tensor<4xf32>
    return %concat : tensor<4xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      b: "0x00000000"
    }
  }
#-}
