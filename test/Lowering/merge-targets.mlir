// One binary has what each of its modules needs.
// RUN: laneflow-opt %s --laneflow-merge-gpu-modules | FileCheck %s

// RUN: sed 's/@kernels/@first/' %inputs/tiles/softmax.mlir | cat - %inputs/tiles/gemm_fp8.mlir > %t.mlir
// RUN: laneflow compile %t.mlir --target sm_90 -o %t.ptx
// RUN: FileCheck %s --check-prefix=PTX < %t.ptx
// PTX: .version 8.4
// PTX: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32

// CHECK: gpu.module @a [#nvvm.target<chip = "sm_90", features = "+ptx84", link = ["a.bc", "b.bc"]>]
gpu.module @a [#nvvm.target<chip = "sm_90", features = "+ptx80", link = ["a.bc"]>] {}
gpu.module @b [#nvvm.target<chip = "sm_90", features = "+ptx84", link = ["b.bc", "a.bc"]>] {}
gpu.module @c [#nvvm.target<chip = "sm_90", features = "+ptx80">] {}
