// RUN: laneflow-opt %s --laneflow-stage-buffers | FileCheck %s --check-prefix=STAGE
// RUN: laneflow-opt %s --laneflow-tensor-maps-by-value | FileCheck %s --check-prefix=MAP
// RUN: laneflow-opt %s --laneflow-stage-buffers --laneflow-lower-to-nvvm=chip=sm_90 -o %t
// RUN: FileCheck %s --check-prefix=BINARY < %t
// RUN: laneflow-opt %t --laneflow-convert-host-code | FileCheck %s --check-prefix=HOST

// The map's base needs 16 bytes and is only read; the other buffer is written.
// STAGE:      %[[SIXTEEN:.*]] = llvm.mlir.constant(16 : i64)
// STAGE-NEXT: @laneflowReserveAligned({{.*}}, %[[SIXTEEN]])
// STAGE:      llvm.mlir.constant(0 : i64)
// STAGE-NEXT: @laneflowMap
// STAGE:      llvm.mlir.constant(1 : i64)
// STAGE-NEXT: @laneflowMap
// STAGE:      gpu.launch_func
// STAGE:      @laneflowMapOnHost
// STAGE:      memref.load
// STAGE:      @laneflowRelease
// STAGE-NEXT: return

// MAP: gpu.func @"a-kernel"(%{{.*}}: !llvm.array<16 x i64>,
// MAP: gpu.launch_func {{.*}} args(%{{.*}} : !llvm.array<16 x i64>,

// BINARY: gpu.binary @kernels {{.*}}.entry a_kernel(
// BINARY: gpu.launch_func @kernels::@a_kernel

// HOST:     llvm.call @laneflowEncodeTensorMap
// HOST-NOT: llvm.call @mgpuMemcpy
// HOST:     llvm.func @_mlir_ciface_f
// HOST:     llvm.call @laneflowEnter
// HOST:     llvm.call @laneflowLeave

!map = !nvgpu.tensormap.descriptor<tensor = memref<32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @"a-kernel"(%map: !map, %o: memref<f32>) kernel {
      %one = arith.constant 1.0 : f32
      memref.store %one, %o[] : memref<f32>
      gpu.return
    }
  }
  func.func @f(%a: memref<32xf32>, %o: memref<f32>, %n: index) -> f32 {
    %any = memref.cast %a : memref<32xf32> to memref<*xf32>
    %map = nvgpu.tma.create.descriptor %any box[%n] : memref<*xf32> -> !map
    gpu.launch_func @kernels::@"a-kernel" blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%map : !map, %o : memref<f32>)
    %v = memref.load %o[] : memref<f32>
    return %v : f32
  }
}
