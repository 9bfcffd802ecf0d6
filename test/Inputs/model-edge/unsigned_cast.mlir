// An int4 product with uint8 weights, as stablehlo-legalize-to-linalg leaves it.
#map = affine_map<(d0, d1) -> ()>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d0, 0, d2)>
module @jit_product attributes {jax.uses_shape_polymorphism = false, mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<8x256xbf16>, %arg1: tensor<128x64xui8>, %arg2: tensor<2x64xbf16>) -> (tensor<8x64xbf16> {jax.result_info = "result"}) {
    %0 = builtin.unrealized_conversion_cast %arg1 : tensor<128x64xui8> to tensor<128x64xi8>
    %cst = arith.constant dense<8> : tensor<i8>
    %cst_0 = arith.constant dense<4> : tensor<i8>
    %cst_1 = arith.constant dense<15> : tensor<i8>
    %1 = tensor.empty() : tensor<128x64xi8>
    %2 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<i8>) outs(%1 : tensor<128x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<128x64xi8>
    %3 = tensor.empty() : tensor<128x64xi8>
    %4 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%0, %2 : tensor<128x64xi8>, tensor<128x64xi8>) outs(%3 : tensor<128x64xi8>) {
    ^bb0(%in: i8, %in_4: i8, %out: i8):
      %32 = arith.andi %in, %in_4 : i8
      linalg.yield %32 : i8
    } -> tensor<128x64xi8>
    %5 = tensor.empty() : tensor<128x64xi8>
    %6 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<i8>) outs(%5 : tensor<128x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<128x64xi8>
    %7 = tensor.empty() : tensor<128x64xi8>
    %8 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%0, %6 : tensor<128x64xi8>, tensor<128x64xi8>) outs(%7 : tensor<128x64xi8>) {
    ^bb0(%in: i8, %in_4: i8, %out: i8):
      %c0_i8 = arith.constant 0 : i8
      %32 = arith.shrui %in, %in_4 : i8
      %c8_i8 = arith.constant 8 : i8
      %33 = arith.cmpi ugt, %c8_i8, %in_4 : i8
      %34 = arith.select %33, %32, %c0_i8 : i8
      linalg.yield %34 : i8
    } -> tensor<128x64xi8>
    %9 = tensor.empty() : tensor<128x1x64xi8>
    %10 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<128x64xi8>) outs(%9 : tensor<128x1x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<128x1x64xi8>
    %11 = tensor.empty() : tensor<128x1x64xi8>
    %12 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8 : tensor<128x64xi8>) outs(%11 : tensor<128x1x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<128x1x64xi8>
    %c0 = arith.constant 0 : index
    %13 = tensor.empty() : tensor<128x2x64xi8>
    %14 = linalg.generic {indexing_maps = [#map3], iterator_types = ["parallel", "parallel", "parallel"]} outs(%13 : tensor<128x2x64xi8>) {
    ^bb0(%out: i8):
      %32 = linalg.index 0 : index
      %33 = linalg.index 1 : index
      %34 = linalg.index 2 : index
      %35 = linalg.index 1 : index
      %c1 = arith.constant 1 : index
      %dim = tensor.dim %10, %c1 : tensor<128x1x64xi8>
      %36 = arith.addi %c0, %dim : index
      %37 = arith.cmpi ult, %35, %36 : index
      %38 = scf.if %37 -> (i8) {
        %39 = arith.subi %35, %c0 : index
        %extracted = tensor.extract %10[%32, %39, %34] : tensor<128x1x64xi8>
        scf.yield %extracted : i8
      } else {
        %39 = arith.subi %35, %36 : index
        %extracted = tensor.extract %12[%32, %39, %34] : tensor<128x1x64xi8>
        scf.yield %extracted : i8
      }
      linalg.yield %38 : i8
    } -> tensor<128x2x64xi8>
    %collapsed = tensor.collapse_shape %14 [[0, 1], [2]] : tensor<128x2x64xi8> into tensor<256x64xi8>
    %15 = tensor.empty() : tensor<256x64xi8>
    %16 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%collapsed : tensor<256x64xi8>) outs(%15 : tensor<256x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<256x64xi8>
    %17 = tensor.empty() : tensor<256x64xi8>
    %18 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<i8>) outs(%17 : tensor<256x64xi8>) {
    ^bb0(%in: i8, %out: i8):
      linalg.yield %in : i8
    } -> tensor<256x64xi8>
    %19 = tensor.empty() : tensor<256x64xi8>
    %20 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16, %18 : tensor<256x64xi8>, tensor<256x64xi8>) outs(%19 : tensor<256x64xi8>) {
    ^bb0(%in: i8, %in_4: i8, %out: i8):
      %32 = arith.subi %in, %in_4 : i8
      linalg.yield %32 : i8
    } -> tensor<256x64xi8>
    %21 = tensor.empty() : tensor<256x64xbf16>
    %22 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<256x64xi8>) outs(%21 : tensor<256x64xbf16>) {
    ^bb0(%in: i8, %out: bf16):
      %32 = arith.sitofp %in : i8 to bf16
      linalg.yield %32 : bf16
    } -> tensor<256x64xbf16>
    %expanded = tensor.expand_shape %22 [[0, 1], [2]] output_shape [2, 128, 64] : tensor<256x64xbf16> into tensor<2x128x64xbf16>
    %23 = tensor.empty() : tensor<2x1x64xbf16>
    %24 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg2 : tensor<2x64xbf16>) outs(%23 : tensor<2x1x64xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<2x1x64xbf16>
    %25 = tensor.empty() : tensor<2x128x64xbf16>
    %26 = linalg.generic {indexing_maps = [#map4, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24 : tensor<2x1x64xbf16>) outs(%25 : tensor<2x128x64xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<2x128x64xbf16>
    %27 = tensor.empty() : tensor<2x128x64xbf16>
    %28 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded, %26 : tensor<2x128x64xbf16>, tensor<2x128x64xbf16>) outs(%27 : tensor<2x128x64xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %32 = arith.mulf %in, %in_4 : bf16
      linalg.yield %32 : bf16
    } -> tensor<2x128x64xbf16>
    %collapsed_2 = tensor.collapse_shape %28 [[0, 1], [2]] : tensor<2x128x64xbf16> into tensor<256x64xbf16>
    %29 = tensor.empty() : tensor<8x64xbf16>
    %cst_3 = arith.constant 0.000000e+00 : bf16
    %30 = linalg.fill ins(%cst_3 : bf16) outs(%29 : tensor<8x64xbf16>) -> tensor<8x64xbf16>
    %31 = linalg.matmul ins(%arg0, %collapsed_2 : tensor<8x256xbf16>, tensor<256x64xbf16>) outs(%30 : tensor<8x64xbf16>) -> tensor<8x64xbf16>
    return %31 : tensor<8x64xbf16>
  }
}
