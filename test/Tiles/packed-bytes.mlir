// An XeGPU kernel on unsigned bytes with a packed B reads each sector once on NVIDIA.

// RUN: laneflow check %s --target sm_80 | FileCheck %s
// CHECK: global_sectors 192, {{.*}} mma 8, ldmatrix
// CHECK: match

gpu.module @kernels {
  gpu.func @product(%A: memref<32x32xui8>, %B: memref<32x32xui8>, %C: memref<32x32xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %a_desc = xegpu.create_nd_tdesc %A : memref<32x32xui8> -> !xegpu.tensor_desc<32x32xui8>
    %b_desc = xegpu.create_nd_tdesc %B : memref<32x32xui8> -> !xegpu.tensor_desc<32x32xui8>
    %c_desc = xegpu.create_nd_tdesc %C : memref<32x32xi32> -> !xegpu.tensor_desc<32x32xi32>
    %a = xegpu.load_nd %a_desc[0, 0] : !xegpu.tensor_desc<32x32xui8> -> vector<32x32xui8>
    %b = xegpu.load_nd %b_desc[0, 0] <{packed}> : !xegpu.tensor_desc<32x32xui8> -> vector<8x32x4xui8>
    %c = xegpu.dpas %a, %b : vector<32x32xui8>, vector<8x32x4xui8> -> vector<32x32xi32>
    xegpu.store_nd %c, %c_desc[0, 0] : vector<32x32xi32>, !xegpu.tensor_desc<32x32xi32>
    gpu.return
  }
}
