// Per-lane code runs as it is. Its rows are too narrow for hardware, which the
// simulator says while it still computes the values.
// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.arange(256, dtype='f2').reshape(16, 16))"
// RUN: laneflow run %s --arg %t.npy --out %t.out 2>&1 | FileCheck %s
// RUN: %python -c "import numpy; a = numpy.load('%t.out/arg0.npy'); assert (a[8:] == a[:8]).all() and a[9, 3] == 19"
// RUN: not laneflow check %s

gpu.module @m [#xevm.target<chip = "pvc">] {
  gpu.func @k(%a: memref<16x16xf16>) kernel
      attributes {known_block_size = array<i32: 16, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %d = xegpu.create_nd_tdesc %a : memref<16x16xf16> -> !xegpu.tensor_desc<8x16xf16>
    // CHECK: :[[#@LINE+1]]:10: warning: undefined on hardware: a 2-D block operation needs a width of 64 to 2^24 bytes in multiples of 4, not 32
    %x = xegpu.load_nd %d[0, 0] : !xegpu.tensor_desc<8x16xf16> -> vector<8xf16>
    xegpu.store_nd %x, %d[8, 0] : vector<8xf16>, !xegpu.tensor_desc<8x16xf16>
    gpu.return
  }
}
