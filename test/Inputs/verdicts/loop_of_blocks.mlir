// Takes cos three times in a loop of cf branches.
func.func @main(%x: tensor<40xf32>) -> (tensor<40xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  cf.br ^h(%c0, %x : index, tensor<40xf32>)
^h(%i: index, %y: tensor<40xf32>):
  %e = math.cos %y : tensor<40xf32>
  %n = arith.addi %i, %c1 : index
  %c = arith.cmpi slt, %n, %c3 : index
  cf.cond_br %c, ^h(%n, %e : index, tensor<40xf32>), ^d
^d:
  return %e : tensor<40xf32>
}
