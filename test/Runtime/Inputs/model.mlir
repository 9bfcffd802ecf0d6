// A constant, a temporary and a result.
func.func @model(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %w = arith.constant dense<[0.0, 1.0, 2.0, 3.0]> : tensor<4xf32>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %p = linalg.matmul ins(%x, %x : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  %q = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j mod 4)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]} ins(%w : tensor<4xf32>) outs(%p : tensor<64x64xf32>) {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<64x64xf32>
  %r = linalg.matmul ins(%q, %x : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}

func.func @sums(%x: memref<4096x8xf32>, %y: memref<4096xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<4096x8xf32>) outs(%y : memref<4096xf32>) dimensions = [1]
  return
}
