// Compares a tensor of dynamic size with itself.
func.func @main(%x: tensor<?xi32>) -> (tensor<?xi1>) {
  %r = arith.cmpi eq, %x, %x : tensor<?xi32>
  return %r : tensor<?xi1>
}
