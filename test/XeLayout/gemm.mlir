// RUN: laneflow-opt %s --laneflow-assign-layouts --mlir-print-local-scope | FileCheck %s
// RUN: laneflow-opt %s --laneflow-assign-layouts=layout-kind=lane --mlir-print-local-scope | FileCheck %s --check-prefix=LANE
// RUN: laneflow check %s | FileCheck %s --check-prefix=COUNTS

// Each subgroup has 32x64 of the result. One step takes it 32 products and, with
// the largest blocks, 3 loads.
// COUNTS: dpas 2048, block_loads 192, block_stores 512, block_prefetches 64

// CHECK: xegpu.prefetch_nd {{.*}}sg_layout = [32, 1], sg_data = [8, 32]
// CHECK: xegpu.dpas
// CHECK-SAME: layout_a = #xegpu.layout<sg_layout = [[SG:.(8, 4|4, 8).]], sg_data = [{{32|64}}, 32], inst_data = [8, 16], lane_layout = [1, 16], lane_data = [1, 1]>
// CHECK-SAME: layout_b = #xegpu.layout<sg_layout = [[SG]], sg_data = [32, {{32|64}}], inst_data = [16, 16], lane_layout = [1, 16], lane_data = [2, 1]>
// CHECK: } {layout_result_0 = #xegpu.layout<sg_layout = [[SG]]

// LANE-NOT: sg_layout
// LANE: layout_b = #xegpu.layout<lane_layout = [1, 16], lane_data = [2, 1]>
gpu.module @m [#xevm.target<chip = "pvc">] {
  gpu.func @gemm(%A: memref<256x64xf16>, %B: memref<64x256xf16>, %C: memref<256x256xf32>) kernel
      attributes {known_block_size = array<i32: 512, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %a_desc = xegpu.create_nd_tdesc %A : memref<256x64xf16> -> !xegpu.tensor_desc<256x32xf16>
    %b_desc = xegpu.create_nd_tdesc %B : memref<64x256xf16> -> !xegpu.tensor_desc<32x256xf16>
    %zero = arith.constant dense<0.0> : vector<256x256xf32>
    %sum = scf.for %k = %c0 to %c64 step %c32 iter_args(%acc = %zero) -> vector<256x256xf32> {
      xegpu.prefetch_nd %a_desc[0, %k] : !xegpu.tensor_desc<256x32xf16>
      %a = xegpu.load_nd %a_desc[0, %k] : !xegpu.tensor_desc<256x32xf16> -> vector<256x32xf16>
      %b = xegpu.load_nd %b_desc[%k, 0] : !xegpu.tensor_desc<32x256xf16> -> vector<32x256xf16>
      %next = xegpu.dpas %a, %b, %acc : vector<256x32xf16>, vector<32x256xf16>, vector<256x256xf32> -> vector<256x256xf32>
      scf.yield %next : vector<256x256xf32>
    }
    %c_desc = xegpu.create_nd_tdesc %C : memref<256x256xf32> -> !xegpu.tensor_desc<256x256xf32>
    xegpu.store_nd %sum, %c_desc[0, 0] : vector<256x256xf32>, !xegpu.tensor_desc<256x256xf32>
    gpu.return
  }
}
