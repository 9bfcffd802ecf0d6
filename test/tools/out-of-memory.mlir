// UNSUPPORTED: asan
// RUN: ulimit -v 3000000 && not laneflow check %s --target sm_90 2>&1 | FileCheck %s
// CHECK: laneflow: error: out of memory. The simulator takes

func.func @clear(%x: memref<1000000000xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%x : memref<1000000000xf32>)
  return
}
