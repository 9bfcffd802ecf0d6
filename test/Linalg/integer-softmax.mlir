// RUN: not laneflow compile %s --target sm_80 -o %t.so 2>&1 | FileCheck %s
// RUN: not laneflow check %s --target sm_80 --no-fuse 2>&1 | FileCheck %s

func.func @main(%x: tensor<4x8xi16>) -> tensor<4x8xi16> {
  // CHECK: [[@LINE+1]]:8: error: this 'linalg.softmax' must take and give real floats
  %y = linalg.softmax dimension(1) ins(%x : tensor<4x8xi16>) outs(%x : tensor<4x8xi16>) -> tensor<4x8xi16>
  return %y : tensor<4x8xi16>
}
