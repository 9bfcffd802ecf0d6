// 2 x[i, j] less the sum of row j, which takes a temporary.
func.func @centre(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<64xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<64x64xf32>) outs(%zero : tensor<64xf32>) dimensions = [1]
  %empty = tensor.empty() : tensor<64x64xf32>
  %spread = linalg.broadcast ins(%sums : tensor<64xf32>) outs(%empty : tensor<64x64xf32>) dimensions = [0]
  %twice = arith.addf %x, %x : tensor<64x64xf32>
  %r = arith.subf %twice, %spread : tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}

!strided = memref<4096xf32, strided<[?], offset: ?>>
func.func @count(%y: !strided) {
  %one = arith.constant 1.0 : f32
  scf.forall (%i) in (4096) {
    %v = memref.load %y[%i] : !strided
    %next = arith.addf %v, %one : f32
    memref.store %next, %y[%i] : !strided
  }
  return
}
