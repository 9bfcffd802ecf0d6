// A function that is only declared reads the tensor that it gets.

// RUN: echo '#include <stdio.h>' > %t.c
// RUN: echo 'void show(long rank, float **view) { printf("shown %%g\n", view[1][0]); }' >> %t.c
// RUN: %clang -shared -fPIC %t.c -o %t.so
// RUN: laneflow check %s --target sm_80 --range 3,3 --shared-libs %t.so | FileCheck %s --implicit-check-not=shown
// CHECK: shown 9
func.func private @show(tensor<*xf32>)
func.func @main(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %squares = arith.mulf %x, %x : tensor<4x8xf32>
  %any = tensor.cast %squares : tensor<4x8xf32> to tensor<*xf32>
  call @show(%any) : (tensor<*xf32>) -> ()
  return %squares : tensor<4x8xf32>
}
