// RUN: laneflow-opt %s --laneflow-assign-layouts=chip=pvc --split-input-file --verify-diagnostics

gpu.module @m {
  // expected-error @+1 {{give the kernel a known_block_size attribute}}
  gpu.func @unknown_size(%A: memref<64x64xf32>) kernel {
    %d = xegpu.create_nd_tdesc %A : memref<64x64xf32> -> !xegpu.tensor_desc<8x16xf32>
    gpu.return
  }

  gpu.func @splits_itself(%A: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @+1 {{use op-level=subgroup}}
    %id = gpu.subgroup_id : index
    %d = xegpu.create_nd_tdesc %A : memref<64x64xf32> -> !xegpu.tensor_desc<8x16xf32>
    xegpu.prefetch_nd %d[%id, 0] : !xegpu.tensor_desc<8x16xf32>
    gpu.return
  }

  gpu.func @too_many(%A: memref<64x64xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @+1 {{which needs 4 subgroups, but it runs on 2}}
    %d = xegpu.create_nd_tdesc %A : memref<64x64xf32> -> !xegpu.tensor_desc<32x16xf32, #xegpu.layout<sg_layout = [4, 1], sg_data = [8, 16]>>
    gpu.return
  }

  func.func @wrong_lanes(%a: vector<8x16xf16>, %b: vector<16x16xf16>) {
    // expected-error @+1 {{with #xegpu.layout<lane_layout = [16, 1], lane_data = [1, 1]> on operand 1; it needs #xegpu.layout<lane_layout = [1, 16], lane_data = [2, 1]>}}
    %c = xegpu.dpas %a, %b {layout_b = #xegpu.layout<lane_layout = [16, 1], lane_data = [1, 1]>} : vector<8x16xf16>, vector<16x16xf16> -> vector<8x16xf32>
    return
  }

  func.func @ragged(%a: vector<8x8xf16>, %b: vector<8x16xf16>) {
    // expected-error @+1 {{pad it to matrices with N a multiple of 16, K of 16}}
    %c = xegpu.dpas %a, %b : vector<8x8xf16>, vector<8x16xf16> -> vector<8x16xf32>
    return
  }

  func.func @huge(%A: memref<?x?xf32>) {
    // expected-error @+1 {{a tile must have a static size of 1 to 16777216 elements}}
    %d = xegpu.create_nd_tdesc %A : memref<?x?xf32> -> !xegpu.tensor_desc<65536x65536xf32>
    return
  }
}
