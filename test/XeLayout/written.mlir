// RUN: laneflow-opt %s --laneflow-assign-layouts --laneflow-verify-layouts --mlir-print-local-scope | FileCheck %s
// RUN: laneflow check %s

// A round-robin split that is written on one descriptor is kept, completed, and
// taken over by the whole product.
// CHECK: xegpu.dpas
// CHECK-SAME: layout_cd = #xegpu.layout<sg_layout = [2, 2], sg_data = [8, 16], inst_data = [8, 16], lane_layout = [1, 16], lane_data = [1, 1]>
// CHECK-NOT: convert_layout
!c = !xegpu.tensor_desc<32x64xf32, #xegpu.layout<sg_layout = [2, 2], sg_data = [8, 16]>>
gpu.module @m [#xevm.target<chip = "pvc">] {
  gpu.func @k(%A: memref<32x32xf16>, %B: memref<32x64xf16>, %C: memref<32x64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %ad = xegpu.create_nd_tdesc %A : memref<32x32xf16> -> !xegpu.tensor_desc<32x32xf16>
    %bd = xegpu.create_nd_tdesc %B : memref<32x64xf16> -> !xegpu.tensor_desc<32x64xf16>
    %cd = xegpu.create_nd_tdesc %C : memref<32x64xf32> -> !c
    %a = xegpu.load_nd %ad[0, 0] : !xegpu.tensor_desc<32x32xf16> -> vector<32x32xf16>
    %b = xegpu.load_nd %bd[0, 0] : !xegpu.tensor_desc<32x64xf16> -> vector<32x64xf16>
    %c = xegpu.dpas %a, %b : vector<32x32xf16>, vector<32x64xf16> -> vector<32x64xf32>
    xegpu.store_nd %c, %cd[0, 0] : vector<32x64xf32>, !c
    gpu.return
  }
}
