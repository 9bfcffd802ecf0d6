// x + x under a causal mask of -1e9, whose size must not loosen the other elements' bounds.
func.func @main(%v1: tensor<32x32xf32>) -> (tensor<32x32xf32>) {
  %v2 = arith.constant -1.0e9 : f32
  %v3 = tensor.empty() : tensor<32x32xf32>
  %v4 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v1 : tensor<32x32xf32>) outs(%v3 : tensor<32x32xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %p = arith.cmpi sle, %j, %i : index
    %y = arith.addf %x0, %x0 : f32
    %r = arith.select %p, %y, %v2 : f32
    linalg.yield %r : f32
  } -> tensor<32x32xf32>
  return %v4 : tensor<32x32xf32>
}
