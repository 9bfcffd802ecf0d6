// Host code, and so the reference, has the math that libm lacks.
// RUN: laneflow check %s --target sm_80 | grep match

func.func @main(%x: tensor<35xf32>, %n: tensor<35xi32>) -> tensor<35xf32> {
  %zeros = math.ctlz %n : tensor<35xi32>
  %r = math.fpowi %x, %zeros : tensor<35xf32>, tensor<35xi32>
  return %r : tensor<35xf32>
}
