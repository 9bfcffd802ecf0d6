// Passes a tensor through cf.cond_br.
func.func @main(%c: i1, %x: tensor<40xf32>) -> (tensor<40xf32>) {
  %e = math.exp %x : tensor<40xf32>
  cf.cond_br %c, ^a(%e : tensor<40xf32>), ^a(%x : tensor<40xf32>)
  ^a(%y: tensor<40xf32>):
  %r = arith.addf %y, %e : tensor<40xf32>
  return %r : tensor<40xf32>
}
