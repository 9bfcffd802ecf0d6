// Dynamic sizes in a concat, a pad, a slice and both reshapes.
func.func @main(%cache: tensor<?x2x32xf16>, %fresh: tensor<?x64xf16>) -> (tensor<?x64xf16>, tensor<?x64xf16>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f16
  %n = tensor.dim %fresh, %c0 : tensor<?x64xf16>
  %heads = tensor.expand_shape %fresh [[0], [1, 2]] output_shape [%n, 2, 32] : tensor<?x64xf16> into tensor<?x2x32xf16>
  %all = tensor.concat dim(0) %cache, %heads : (tensor<?x2x32xf16>, tensor<?x2x32xf16>) -> tensor<?x2x32xf16>
  %negated = arith.negf %all : tensor<?x2x32xf16>
  %flat = tensor.collapse_shape %negated [[0], [1, 2]] : tensor<?x2x32xf16> into tensor<?x64xf16>
  %third = arith.divui %n, %c3 : index
  %part = tensor.extract_slice %fresh[%third, 0] [%third, 64] [2, 1] : tensor<?x64xf16> to tensor<?x64xf16>
  %padded = tensor.pad %part low[%third, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f16
  } : tensor<?x64xf16> to tensor<?x64xf16>
  return %flat, %padded : tensor<?x64xf16>, tensor<?x64xf16>
}
