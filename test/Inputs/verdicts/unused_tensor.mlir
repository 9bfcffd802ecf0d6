// Takes a tensor and does nothing with it.
func.func @main(%x: tensor<8x4xf32>) {
  return
}
