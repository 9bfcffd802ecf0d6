// RUN: for kernel in packed array_length moving chunks unaligned once; do \
// RUN:   laneflow check %s --entry $kernel --grid 1,1,1 || exit 1; done
// RUN: laneflow compile %s -o %t.spv && %spirv-val %t.spv

!out = !xegpu.tensor_desc<16x32xf32>
gpu.module @m [#xevm.target<chip = "pvc">] {
  gpu.func @packed(%A: memref<16x32xf16>, %B: memref<32x32xf16>, %C: memref<16x32xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ad = xegpu.create_nd_tdesc %A : memref<16x32xf16> -> !xegpu.tensor_desc<16x32xf16>
    %bd = xegpu.create_nd_tdesc %B : memref<32x32xf16> -> !xegpu.tensor_desc<32x32xf16>
    %a = xegpu.load_nd %ad[0, 0] : !xegpu.tensor_desc<16x32xf16> -> vector<16x32xf16>
    %b = xegpu.load_nd %bd[0, 0] <{packed}> : !xegpu.tensor_desc<32x32xf16> -> vector<16x32x2xf16>
    %c = xegpu.dpas %a, %b : vector<16x32xf16>, vector<16x32x2xf16> -> vector<16x32xf32>
    %cd = xegpu.create_nd_tdesc %C : memref<16x32xf32> -> !out
    xegpu.store_nd %c, %cd[0, 0] : vector<16x32xf32>, !out
    gpu.return
  }

  gpu.func @array_length(%A: memref<16x64xf32>, %C: memref<16x32xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ad = xegpu.create_nd_tdesc %A : memref<16x64xf32> -> !xegpu.tensor_desc<16x32xf32, #xegpu.block_tdesc_attr<array_length = 2>>
    %both = xegpu.load_nd %ad[0, 0] : !xegpu.tensor_desc<16x32xf32, #xegpu.block_tdesc_attr<array_length = 2>> -> vector<2x16x32xf32>
    %left = vector.extract %both[0] : vector<16x32xf32> from vector<2x16x32xf32>
    %right = vector.extract %both[1] : vector<16x32xf32> from vector<2x16x32xf32>
    %c = arith.subf %left, %right : vector<16x32xf32>
    %cd = xegpu.create_nd_tdesc %C : memref<16x32xf32> -> !out
    xegpu.store_nd %c, %cd[0, 0] : vector<16x32xf32>, !out
    gpu.return
  }

  // Each step reads half of what the one before wrote, from other subgroups.
  gpu.func @moving(%C: memref<64x32xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %first = xegpu.create_nd_tdesc %C[0, 0] : memref<64x32xf32> -> !out
    %last = scf.for %i = %c0 to %c8 step %c1 iter_args(%d = %first) -> !out {
      %x = xegpu.load_nd %d : !out -> vector<16x32xf32>
      %y = arith.addf %x, %x : vector<16x32xf32>
      xegpu.store_nd %y, %d : vector<16x32xf32>, !out
      %next = xegpu.update_nd_offset %d, [8, 0] : !out
      scf.yield %next : !out
    }
    gpu.return
  }

  gpu.func @chunks(%A: memref<512xf32>, %C: memref<512xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %step = vector.step : vector<32xindex>
    %c8 = arith.constant dense<8> : vector<32xindex>
    %c4 = arith.constant dense<4> : vector<32xindex>
    %from = arith.muli %step, %c8 : vector<32xindex>
    %to = arith.muli %step, %c4 : vector<32xindex>
    %mask = vector.constant_mask [29] : vector<32xi1>
    %x = xegpu.load %A[%from], %mask <{chunk_size = 4}> : memref<512xf32>, vector<32xindex>, vector<32xi1> -> vector<32x4xf32>
    xegpu.store %x, %C[%to], %mask <{chunk_size = 4}> : vector<32x4xf32>, memref<512xf32>, vector<32xindex>, vector<32xi1>
    gpu.return
  }

  // Whether block I/O is allowed depends on the size, so the kernel decides.
  gpu.func @unaligned(%A: memref<?x?xf32>, %C: memref<?x?xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ad = xegpu.create_nd_tdesc %A : memref<?x?xf32> -> !out
    %cd = xegpu.create_nd_tdesc %C : memref<?x?xf32> -> !out
    %x = xegpu.load_nd %ad[30, 16] : !out -> vector<16x32xf32>
    xegpu.store_nd %x, %cd[1, 20] : vector<16x32xf32>, !out
    gpu.return
  }

  gpu.func @once(%A: memref<16xf32>, %N: memref<f32>, %T: memref<i32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ad = xegpu.create_nd_tdesc %A : memref<16xf32> -> !xegpu.tensor_desc<16xf32>
    %x = xegpu.load_nd %ad[0] : !xegpu.tensor_desc<16xf32> -> vector<16xf32>
    %old = memref.load %N[] : memref<f32>
    %sum = vector.reduction <add>, %x, %old : vector<16xf32> into f32
    memref.store %sum, %N[] : memref<f32>
    %one = arith.constant 1 : i32
    %ticket = memref.atomic_rmw addi %one, %T[] : (i32, memref<i32>) -> i32
    %real = arith.sitofp %ticket : i32 to f32
    %tile = vector.broadcast %real : f32 to vector<16xf32>
    %y = arith.addf %x, %tile : vector<16xf32>
    xegpu.store_nd %y, %ad[0] : vector<16xf32>, !xegpu.tensor_desc<16xf32>
    gpu.return
  }
}
