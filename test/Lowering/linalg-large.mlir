// At the sizes of real models, each launch is legal and has whole warps.
// RUN: for chip in sm_90:65535 pvc:2147483647; do laneflow explain %s --target ${chip%%:*} | grep '^launch' \
// RUN:   | awk -v most=${chip#*:} '{ split($4, g, /[x,]/); split($6, b, "x"); threads = b[1] * b[2] * b[3]; \
// RUN:     if (threads < 32 || threads > 1024 || b[3] > 64 || g[2] > most || g[3] > most) exit 1 } \
// RUN:     END { if (NR < 8) exit 1 }' || exit 1; done
// RUN: laneflow compile %s --target sm_90 -o %t.ptx
// RUN: laneflow compile %s --target pvc -o %t.spv && %spirv-val %t.spv

func.func @conv(%a: memref<32x64x58x58xf32>, %w: memref<128x64x3x3xf32>, %o: memref<32x128x56x56xf32>) {
  linalg.conv_2d_nchw_fchw ins(%a, %w : memref<32x64x58x58xf32>, memref<128x64x3x3xf32>) outs(%o : memref<32x128x56x56xf32>)
  return
}

func.func @depthwise(%a: memref<64x114x114x3xf16>, %w: memref<3x3x3xf16>, %o: memref<64x112x112x3xf16>) {
  linalg.depthwise_conv_2d_nhwc_hwc ins(%a, %w : memref<64x114x114x3xf16>, memref<3x3x3xf16>) outs(%o : memref<64x112x112x3xf16>)
  return
}

func.func @pool(%a: memref<256x2048x7x7xf32>, %w: memref<7x7xf32>, %o: memref<256x2048x1x1xf32>) {
  linalg.pooling_nchw_sum ins(%a, %w : memref<256x2048x7x7xf32>, memref<7x7xf32>) outs(%o : memref<256x2048x1x1xf32>)
  return
}

func.func @batch(%a: memref<98304x16x64xbf16>, %b: memref<98304x64x16xbf16>, %o: memref<98304x16x16xf32>) {
  linalg.batch_matmul ins(%a, %b : memref<98304x16x64xbf16>, memref<98304x64x16xbf16>) outs(%o : memref<98304x16x16xf32>)
  return
}

func.func @quantized(%a: memref<4096x4096xi8>, %b: memref<4096x11008xi8>, %za: i32, %zb: i32, %o: memref<4096x11008xi32>) {
  linalg.quantized_matmul ins(%a, %b, %za, %zb : memref<4096x4096xi8>, memref<4096x11008xi8>, i32, i32) outs(%o : memref<4096x11008xi32>)
  return
}

func.func @rows(%a: memref<1048576x768xf32>, %o: memref<1048576xf32>) {
  linalg.reduce { arith.addf } ins(%a : memref<1048576x768xf32>) outs(%o : memref<1048576xf32>) dimensions = [1]
  return
}

func.func @total(%a: memref<8192x8192xf32>, %o: memref<f32>) {
  linalg.reduce { arith.maximumf } ins(%a : memref<8192x8192xf32>) outs(%o : memref<f32>) dimensions = [0, 1]
  return
}

func.func @softmax(%a: tensor<96x1024x1024xf32>) -> tensor<96x1024x1024xf32> {
  %empty = tensor.empty() : tensor<96x1024x1024xf32>
  %r = linalg.softmax dimension(2) ins(%a : tensor<96x1024x1024xf32>) outs(%empty : tensor<96x1024x1024xf32>) -> tensor<96x1024x1024xf32>
  return %r : tensor<96x1024x1024xf32>
}
