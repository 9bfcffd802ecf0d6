// Selects x or -x by a constant mask that is a dense_resource of i1.
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>) {
  %c = arith.constant dense_resource<b> : tensor<4xi1>
  %n = arith.negf %x : tensor<4xf32>
  %r = arith.select %c, %x, %n : tensor<4xi1>, tensor<4xf32>
  return %r : tensor<4xf32>
}
{-# dialect_resources: { builtin: { b: "0x0100000001000100" } } #-}
