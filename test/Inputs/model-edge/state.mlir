// A mutable global that a call reads and then updates.
ml_program.global private mutable @total(dense<1.0> : tensor<8x64xf32>) : tensor<8x64xf32>
func.func @main(%x: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %old = ml_program.global_load @total : tensor<8x64xf32>
  %scaled = arith.mulf %old, %x : tensor<8x64xf32>
  %new = arith.addf %old, %x : tensor<8x64xf32>
  ml_program.global_store @total = %new : tensor<8x64xf32>
  %r = math.exp %scaled : tensor<8x64xf32>
  return %r : tensor<8x64xf32>
}
