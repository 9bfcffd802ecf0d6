// Attention over a dynamic number of keys, which may be none.
func.func @main(%query: tensor<2x16x64xf16>, %key: tensor<2x?x64xf16>, %value: tensor<2x?x64xf16>) -> (tensor<2x16x64xf32>) {
  %0 = arith.constant 1 : index
  %1 = tensor.dim %key, %0 : tensor<2x?x64xf16>
  %2 = arith.constant 0.0 : f32
  %3 = tensor.empty(%1) : tensor<2x16x?xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<2x16x?xf32>) -> tensor<2x16x?xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(b, m, n, k) -> (b,m,k)>, affine_map<(b, m, n, k) -> (b,n,k)>, affine_map<(b, m, n, k) -> (b,m,n)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%query, %key : tensor<2x16x64xf16>, tensor<2x?x64xf16>) outs(%4 : tensor<2x16x?xf32>) {
  ^bb0(%a: f16, %b: f16, %o: f32):
    %x1 = arith.extf %a : f16 to f32
    %x2 = arith.extf %b : f16 to f32
    %m = arith.mulf %x1, %x2 : f32
    %s = arith.addf %o, %m : f32
    linalg.yield %s : f32
  } -> (tensor<2x16x?xf32>)
  %6 = arith.constant 0xFF800000 : f32
  %7 = tensor.empty() : tensor<2x16xf32>
  %8 = linalg.fill ins(%6 : f32) outs(%7 : tensor<2x16xf32>) -> tensor<2x16xf32>
  %9 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%5 : tensor<2x16x?xf32>) outs(%8 : tensor<2x16xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> (tensor<2x16xf32>)
  %10 = tensor.empty(%1) : tensor<2x16x?xf32>
  %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%5, %9 : tensor<2x16x?xf32>, tensor<2x16xf32>) outs(%10 : tensor<2x16x?xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %s = arith.subf %a, %b : f32
    %r = math.exp %s : f32
    linalg.yield %r : f32
  } -> (tensor<2x16x?xf32>)
  %12 = arith.constant 0.0 : f32
  %13 = tensor.empty() : tensor<2x16xf32>
  %14 = linalg.fill ins(%12 : f32) outs(%13 : tensor<2x16xf32>) -> tensor<2x16xf32>
  %15 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%11 : tensor<2x16x?xf32>) outs(%14 : tensor<2x16xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> (tensor<2x16xf32>)
  %16 = tensor.empty(%1) : tensor<2x16x?xf32>
  %17 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%11, %15 : tensor<2x16x?xf32>, tensor<2x16xf32>) outs(%16 : tensor<2x16x?xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> (tensor<2x16x?xf32>)
  %18 = tensor.empty(%1) : tensor<2x16x?xf16>
  %19 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%17 : tensor<2x16x?xf32>) outs(%18 : tensor<2x16x?xf16>) {
  ^bb0(%a: f32, %o: f16):
    %r = arith.truncf %a : f32 to f16
    linalg.yield %r : f16
  } -> (tensor<2x16x?xf16>)
  %20 = arith.constant 0.0 : f32
  %21 = tensor.empty() : tensor<2x16x64xf32>
  %22 = linalg.fill ins(%20 : f32) outs(%21 : tensor<2x16x64xf32>) -> tensor<2x16x64xf32>
  %23 = linalg.batch_matmul ins(%19, %value : tensor<2x16x?xf16>, tensor<2x?x64xf16>) outs(%22 : tensor<2x16x64xf32>) -> tensor<2x16x64xf32>
  return %23 : tensor<2x16x64xf32>
}
