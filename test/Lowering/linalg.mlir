// RUN: for entry in conv pool batch quantized columns total dot softmax layers pack steps; do \
// RUN:   for target in sm_90 pvc; do \
// RUN:     laneflow check %s --entry $entry --target $target | FileCheck %s || exit 1; done; done
// RUN: laneflow compile %s --target pvc -o %t.spv && %spirv-val %t.spv

// CHECK: launch {{.*}} block {{(32|64|96|128|256)}}x
// CHECK: match

func.func @conv(%a: tensor<2x3x12x12xf32>, %w: tensor<4x3x3x3xf32>, %o: tensor<2x4x5x5xf32>) -> tensor<2x4x5x5xf32> {
  %r = linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>} ins(%a, %w : tensor<2x3x12x12xf32>, tensor<4x3x3x3xf32>) outs(%o : tensor<2x4x5x5xf32>) -> tensor<2x4x5x5xf32>
  return %r : tensor<2x4x5x5xf32>
}

func.func @pool(%a: memref<2x9x9x3xf16>, %w: memref<2x2xf16>, %o: memref<2x8x8x3xf16>) {
  linalg.pooling_nhwc_max ins(%a, %w : memref<2x9x9x3xf16>, memref<2x2xf16>) outs(%o : memref<2x8x8x3xf16>)
  return
}

func.func @batch(%a: memref<?x?x?xbf16>, %b: memref<?x?x?xbf16>, %o: memref<?x?x?xf32>) {
  linalg.batch_matmul ins(%a, %b : memref<?x?x?xbf16>, memref<?x?x?xbf16>) outs(%o : memref<?x?x?xf32>)
  return
}

func.func @quantized(%a: memref<9x40xi8>, %b: memref<40x33xi8>, %za: i32, %zb: i32, %o: memref<9x33xi32>) {
  linalg.quantized_matmul ins(%a, %b, %za, %zb : memref<9x40xi8>, memref<40x33xi8>, i32, i32) outs(%o : memref<9x33xi32>)
  return
}

func.func @columns(%a: memref<50x70xf32>, %o: memref<70xf32>) {
  linalg.reduce { arith.addf } ins(%a : memref<50x70xf32>) outs(%o : memref<70xf32>) dimensions = [0]
  return
}

func.func @total(%a: memref<50x70xf64>, %o: memref<f64>) {
  linalg.reduce { arith.maximumf } ins(%a : memref<50x70xf64>) outs(%o : memref<f64>) dimensions = [0, 1]
  return
}

func.func @dot(%a: memref<?xf32>, %b: memref<?xf32>, %o: memref<f32>) {
  linalg.dot ins(%a, %b : memref<?xf32>, memref<?xf32>) outs(%o : memref<f32>)
  return
}

func.func @softmax(%a: tensor<10x300xf32>) -> tensor<10x300xf32> {
  %empty = tensor.empty() : tensor<10x300xf32>
  %r = linalg.softmax dimension(1) ins(%a : tensor<10x300xf32>) outs(%empty : tensor<10x300xf32>) -> tensor<10x300xf32>
  return %r : tensor<10x300xf32>
}

// The product lives on the device between three launches.
func.func @layers(%a: tensor<20x30xf32>, %b: tensor<30x40xf32>) -> tensor<20x40xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<20x40xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<20x40xf32>) -> tensor<20x40xf32>
  %product = linalg.matmul ins(%a, %b : tensor<20x30xf32>, tensor<30x40xf32>) outs(%zeros : tensor<20x40xf32>) -> tensor<20x40xf32>
  %r = math.erf %product : tensor<20x40xf32>
  return %r : tensor<20x40xf32>
}

func.func @pack(%a: tensor<32x64xf32>) -> tensor<4x4x8x16xf32> {
  %empty = tensor.empty() : tensor<4x4x8x16xf32>
  %r = linalg.pack %a inner_dims_pos = [0, 1] inner_tiles = [8, 16] into %empty : tensor<32x64xf32> -> tensor<4x4x8x16xf32>
  return %r : tensor<4x4x8x16xf32>
}

// Each step yields a new tensor.
func.func @steps(%a: tensor<40x40xf32>) -> tensor<40x40xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %step = %c0 to %c3 step %c1 iter_args(%now = %a) -> tensor<40x40xf32> {
    %empty = tensor.empty() : tensor<40x40xf32>
    %next = linalg.transpose ins(%now : tensor<40x40xf32>) outs(%empty : tensor<40x40xf32>) permutation = [1, 0]
    scf.yield %next : tensor<40x40xf32>
  }
  return %r : tensor<40x40xf32>
}
