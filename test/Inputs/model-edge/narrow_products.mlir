// Products of fp8, of unsigned bytes, and of halves that are summed in halves, the last as an einsum over two dimensions.
func.func @main(%a: tensor<40x96xf8E4M3FN>, %b: tensor<96x72xf8E4M3FN>, %c: tensor<40x96xi8>, %d: tensor<96x72xi8>,
                %e: tensor<3x20x4x32xf16>, %f: tensor<4x24x32xf16>)
    -> (tensor<40x72xf32>, tensor<40x72xi32>, tensor<24x3x20xf16>) {
  %z0 = arith.constant dense<0.0> : tensor<40x72xf32>
  %z1 = arith.constant dense<7> : tensor<40x72xi32>
  %z2 = arith.constant dense<0.0> : tensor<24x3x20xf16>
  %p = linalg.matmul ins(%a, %b : tensor<40x96xf8E4M3FN>, tensor<96x72xf8E4M3FN>) outs(%z0 : tensor<40x72xf32>) -> tensor<40x72xf32>
  %q = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%c, %d : tensor<40x96xi8>, tensor<96x72xi8>)
      outs(%z1 : tensor<40x72xi32>) -> tensor<40x72xi32>
  %r = linalg.contract indexing_maps = [affine_map<(b, s, n, h, k) -> (b, s, h, k)>, affine_map<(b, s, n, h, k) -> (h, n, k)>,
                                        affine_map<(b, s, n, h, k) -> (n, b, s)>]
      ins(%e, %f : tensor<3x20x4x32xf16>, tensor<4x24x32xf16>) outs(%z2 : tensor<24x3x20xf16>) -> tensor<24x3x20xf16>
  return %p, %q, %r : tensor<40x72xf32>, tensor<40x72xi32>, tensor<24x3x20xf16>
}
