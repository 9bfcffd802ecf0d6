// A private helper that is called twice, arith on whole tensors, and a scalar parameter.
func.func private @relu(%x: tensor<33x65xf32>) -> tensor<33x65xf32> {
  %zero = arith.constant dense<0.0> : tensor<33x65xf32>
  %r = arith.maximumf %x, %zero : tensor<33x65xf32>
  return %r : tensor<33x65xf32>
}
func.func @main(%x: tensor<33x65xf32>, %scale: f32) -> tensor<33x65xi1> {
  %a = call @relu(%x) : (tensor<33x65xf32>) -> tensor<33x65xf32>
  %scales = tensor.splat %scale : tensor<33x65xf32>
  %b = arith.subf %a, %scales : tensor<33x65xf32>
  %c = call @relu(%b) : (tensor<33x65xf32>) -> tensor<33x65xf32>
  %d = arith.cmpf ogt, %c, %x : tensor<33x65xf32>
  return %d : tensor<33x65xi1>
}
