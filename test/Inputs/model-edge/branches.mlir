// A branch on a value that the device computed, with a result that is also used after it.
func.func @main(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %limit = arith.constant 0.0 : f32
  %e = math.sin %x : tensor<64x64xf32>
  %sum = linalg.reduce { arith.maximumf } ins(%e : tensor<64x64xf32>) outs(%zero : tensor<f32>) dimensions = [0, 1]
  %most = tensor.extract %sum[] : tensor<f32>
  %is_positive = arith.cmpf ogt, %most, %limit : f32
  %chosen = scf.if %is_positive -> tensor<64x64xf32> {
    %c0 = arith.constant 0 : index
    %changed = tensor.insert %most into %e[%c0, %c0] : tensor<64x64xf32>
    scf.yield %changed : tensor<64x64xf32>
  } else {
    %negated = arith.negf %e : tensor<64x64xf32>
    scf.yield %negated : tensor<64x64xf32>
  }
  %r = arith.addf %chosen, %e : tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}
