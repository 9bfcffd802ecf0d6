// A ResNet block in bf16, as jaxlib writes it.
#map = affine_map<(d0, d1, d2, d3) -> (d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, 0, 0, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> ()>
module @jit_block attributes {jax.uses_shape_polymorphism = false, mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<1x8x8x32xbf16>, %arg1: tensor<3x3x32x32xbf16>, %arg2: tensor<2x32xbf16>, %arg3: tensor<3x3x32x32xbf16>, %arg4: tensor<2x32xbf16>) -> (tensor<1x8x8x32xbf16> {jax.result_info = "result"}) {
    %0 = tensor.empty() : tensor<1x8x8x32xbf16>
    %cst = arith.constant 0.000000e+00 : bf16
    %1 = linalg.fill ins(%cst : bf16) outs(%0 : tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<bf16>
    %cst_1 = arith.constant 0.000000e+00 : bf16
    %padded = tensor.pad %arg0 low[0, 1, 1, 0] high[0, 1, 1, 0] {
    ^bb0(%arg5: index, %arg6: index, %arg7: index, %arg8: index):
      tensor.yield %cst_1 : bf16
    } : tensor<1x8x8x32xbf16> to tensor<1x10x10x32xbf16>
    %2 = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%padded, %arg1 : tensor<1x10x10x32xbf16>, tensor<3x3x32x32xbf16>) outs(%1 : tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    %extracted_slice = tensor.extract_slice %arg2[0, 0] [1, 32] [1, 1] : tensor<2x32xbf16> to tensor<1x32xbf16>
    %collapsed = tensor.collapse_shape %extracted_slice [[0, 1]] : tensor<1x32xbf16> into tensor<32xbf16>
    %extracted_slice_2 = tensor.extract_slice %arg2[1, 0] [1, 32] [1, 1] : tensor<2x32xbf16> to tensor<1x32xbf16>
    %collapsed_3 = tensor.collapse_shape %extracted_slice_2 [[0, 1]] : tensor<1x32xbf16> into tensor<32xbf16>
    %3 = tensor.empty() : tensor<1x1x1x32xbf16>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed : tensor<32xbf16>) outs(%3 : tensor<1x1x1x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x1x1x32xbf16>
    %5 = tensor.empty() : tensor<1x8x8x32xbf16>
    %6 = linalg.generic {indexing_maps = [#map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%4 : tensor<1x1x1x32xbf16>) outs(%5 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x8x32xbf16>
    %7 = tensor.empty() : tensor<1x8x8x32xbf16>
    %8 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%2, %6 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%7 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_12: bf16, %out: bf16):
      %34 = arith.mulf %in, %in_12 : bf16
      linalg.yield %34 : bf16
    } -> tensor<1x8x8x32xbf16>
    %9 = tensor.empty() : tensor<1x1x1x32xbf16>
    %10 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed_3 : tensor<32xbf16>) outs(%9 : tensor<1x1x1x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x1x1x32xbf16>
    %11 = tensor.empty() : tensor<1x8x8x32xbf16>
    %12 = linalg.generic {indexing_maps = [#map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<1x1x1x32xbf16>) outs(%11 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x8x32xbf16>
    %13 = tensor.empty() : tensor<1x8x8x32xbf16>
    %14 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8, %12 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%13 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_12: bf16, %out: bf16):
      %34 = arith.addf %in, %in_12 : bf16
      linalg.yield %34 : bf16
    } -> tensor<1x8x8x32xbf16>
    %15 = call @relu(%14) : (tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    %16 = tensor.empty() : tensor<1x8x8x32xbf16>
    %cst_4 = arith.constant 0.000000e+00 : bf16
    %17 = linalg.fill ins(%cst_4 : bf16) outs(%16 : tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    %cst_5 = arith.constant dense<0.000000e+00> : tensor<bf16>
    %cst_6 = arith.constant 0.000000e+00 : bf16
    %padded_7 = tensor.pad %15 low[0, 1, 1, 0] high[0, 1, 1, 0] {
    ^bb0(%arg5: index, %arg6: index, %arg7: index, %arg8: index):
      tensor.yield %cst_6 : bf16
    } : tensor<1x8x8x32xbf16> to tensor<1x10x10x32xbf16>
    %18 = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%padded_7, %arg3 : tensor<1x10x10x32xbf16>, tensor<3x3x32x32xbf16>) outs(%17 : tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    %extracted_slice_8 = tensor.extract_slice %arg4[0, 0] [1, 32] [1, 1] : tensor<2x32xbf16> to tensor<1x32xbf16>
    %collapsed_9 = tensor.collapse_shape %extracted_slice_8 [[0, 1]] : tensor<1x32xbf16> into tensor<32xbf16>
    %extracted_slice_10 = tensor.extract_slice %arg4[1, 0] [1, 32] [1, 1] : tensor<2x32xbf16> to tensor<1x32xbf16>
    %collapsed_11 = tensor.collapse_shape %extracted_slice_10 [[0, 1]] : tensor<1x32xbf16> into tensor<32xbf16>
    %19 = tensor.empty() : tensor<1x1x1x32xbf16>
    %20 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed_9 : tensor<32xbf16>) outs(%19 : tensor<1x1x1x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x1x1x32xbf16>
    %21 = tensor.empty() : tensor<1x8x8x32xbf16>
    %22 = linalg.generic {indexing_maps = [#map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%20 : tensor<1x1x1x32xbf16>) outs(%21 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x8x32xbf16>
    %23 = tensor.empty() : tensor<1x8x8x32xbf16>
    %24 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%18, %22 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%23 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_12: bf16, %out: bf16):
      %34 = arith.mulf %in, %in_12 : bf16
      linalg.yield %34 : bf16
    } -> tensor<1x8x8x32xbf16>
    %25 = tensor.empty() : tensor<1x1x1x32xbf16>
    %26 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed_11 : tensor<32xbf16>) outs(%25 : tensor<1x1x1x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x1x1x32xbf16>
    %27 = tensor.empty() : tensor<1x8x8x32xbf16>
    %28 = linalg.generic {indexing_maps = [#map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%26 : tensor<1x1x1x32xbf16>) outs(%27 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x8x32xbf16>
    %29 = tensor.empty() : tensor<1x8x8x32xbf16>
    %30 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24, %28 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%29 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_12: bf16, %out: bf16):
      %34 = arith.addf %in, %in_12 : bf16
      linalg.yield %34 : bf16
    } -> tensor<1x8x8x32xbf16>
    %31 = tensor.empty() : tensor<1x8x8x32xbf16>
    %32 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0, %30 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%31 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_12: bf16, %out: bf16):
      %34 = arith.addf %in, %in_12 : bf16
      linalg.yield %34 : bf16
    } -> tensor<1x8x8x32xbf16>
    %33 = call @relu(%32) : (tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16>
    return %33 : tensor<1x8x8x32xbf16>
  }
  func.func private @relu(%arg0: tensor<1x8x8x32xbf16>) -> tensor<1x8x8x32xbf16> {
    %cst = arith.constant dense<0.000000e+00> : tensor<bf16>
    %0 = tensor.empty() : tensor<1x8x8x32xbf16>
    %1 = linalg.generic {indexing_maps = [#map3, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst : tensor<bf16>) outs(%0 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x8x8x32xbf16>
    %2 = tensor.empty() : tensor<1x8x8x32xbf16>
    %3 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0, %1 : tensor<1x8x8x32xbf16>, tensor<1x8x8x32xbf16>) outs(%2 : tensor<1x8x8x32xbf16>) {
    ^bb0(%in: bf16, %in_0: bf16, %out: bf16):
      %4 = arith.maximumf %in, %in_0 : bf16
      linalg.yield %4 : bf16
    } -> tensor<1x8x8x32xbf16>
    return %3 : tensor<1x8x8x32xbf16>
  }
}
