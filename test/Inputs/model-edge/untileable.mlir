// A reduction whose combiner has no form for tiles, between ops that have.
func.func @main(%x: tensor<40x50xf32>) -> tensor<40xf32> {
  %zero = arith.constant dense<0.0> : tensor<40xf32>
  %half = arith.constant 0.5 : f32
  %e = math.exp %x : tensor<40x50xf32>
  %decayed = linalg.reduce ins(%e : tensor<40x50xf32>) outs(%zero : tensor<40xf32>) dimensions = [1]
    (%v: f32, %sum: f32) {
      %old = arith.mulf %sum, %half : f32
      %r = arith.maximumf %old, %v : f32
      linalg.yield %r : f32
    }
  %r = math.log %decayed : tensor<40xf32>
  return %r : tensor<40xf32>
}
