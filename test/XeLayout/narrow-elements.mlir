// No conversion takes a tile of i4, so the weights convert before or after that step.
// RUN: laneflow check %s

gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @dequantize(%A: memref<32x32xf16>, %B: memref<32x32xi8>, %C: memref<32x64xf16>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %from_a = xegpu.create_nd_tdesc %A : memref<32x32xf16> -> !xegpu.tensor_desc<32x32xf16>
    %from_b = xegpu.create_nd_tdesc %B : memref<32x32xi8> -> !xegpu.tensor_desc<32x32xi8>
    %to = xegpu.create_nd_tdesc %C : memref<32x64xf16> -> !xegpu.tensor_desc<32x64xf16>
    %a = xegpu.load_nd %from_a[0, 0] : !xegpu.tensor_desc<32x32xf16> -> vector<32x32xf16>
    %bytes = xegpu.load_nd %from_b[0, 0] : !xegpu.tensor_desc<32x32xi8> -> vector<32x32xi8>
    %nibbles = vector.bitcast %bytes : vector<32x32xi8> to vector<32x64xi4>
    %b = arith.sitofp %nibbles : vector<32x64xi4> to vector<32x64xf16>
    %c = xegpu.dpas %a, %b : vector<32x32xf16>, vector<32x64xf16> -> vector<32x64xf16>
    xegpu.store_nd %c, %to[0, 0] : vector<32x64xf16>, !xegpu.tensor_desc<32x64xf16>
    gpu.return
  }
}
