// RUN: laneflow-opt %s --laneflow-assign-layouts=remarks --laneflow-map-loops=remarks --verify-diagnostics

#rows = #xegpu.layout<lane_layout = [16, 1], lane_data = [1, 1]>
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  func.func @written(%to: memref<16x16xf32>) {
    // expected-remark-re @below {{layout of %cst: {{.*}} lane[16,1]x[1,1]; demanded by the layout written on xegpu.store_nd (line 11)}}
    %tile = arith.constant dense<1.0> : vector<16x16xf32>
    // expected-remark @below {{layout of %0}}
    %descriptor = xegpu.create_nd_tdesc %to : memref<16x16xf32> -> !xegpu.tensor_desc<16x16xf32>
    // expected-remark @below {{access of xegpu.store_nd: by scatters}}
    xegpu.store_nd %tile, %descriptor[0, 0] <{layout = #rows}> : vector<16x16xf32>, !xegpu.tensor_desc<16x16xf32>
    return
  }
}

func.func @fill(%to: memref<4096xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant 4096 : index
  // expected-remark @below {{4.0 sectors for 32 elements}}
  // expected-remark @below {{dimension of %arg2: thread_x}}
  scf.parallel (%i) = (%c0) to (%end) step (%c1) {
    memref.store %x, %to[%i] : memref<4096xf32>
  }
  return
}
