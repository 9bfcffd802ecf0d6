// Gathers z[0, i] from a 4x5 table of complex numbers, which no tile holds.
func.func @main(%v1: tensor<4x5xcomplex<f32>>, %v2: tensor<3xi64>) -> (tensor<3xcomplex<f32>>) {
  %v3 = tensor.empty() : tensor<3xcomplex<f32>>
  %v4 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%v2 : tensor<3xi64>) outs(%v3 : tensor<3xcomplex<f32>>) {
  ^bb0(%x0: i64, %o: complex<f32>):
    %j = arith.index_cast %x0 : i64 to index
    %z = arith.constant 0 : index
    %r = tensor.extract %v1[%z, %j] : tensor<4x5xcomplex<f32>>
    linalg.yield %r : complex<f32>
  } -> tensor<3xcomplex<f32>>
  return %v4 : tensor<3xcomplex<f32>>
}
