// Counts the gathered complex numbers whose real part is the larger.
func.func @main(%z: tensor<64xcomplex<f32>>, %ids: tensor<1000xi32>, %o: tensor<i32>) -> tensor<i32> {
  %last = arith.constant 63 : index
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%ids : tensor<1000xi32>) outs(%o : tensor<i32>) {
  ^bb0(%id: i32, %sum: i32):
    %k = arith.index_cast %id : i32 to index
    %i = arith.minui %k, %last : index
    %v = tensor.extract %z[%i] : tensor<64xcomplex<f32>>
    %re = complex.re %v : complex<f32>
    %im = complex.im %v : complex<f32>
    %c = arith.cmpf ogt, %re, %im : f32
    %one = arith.extui %c : i1 to i32
    %r = arith.addi %sum, %one : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  return %s : tensor<i32>
}
