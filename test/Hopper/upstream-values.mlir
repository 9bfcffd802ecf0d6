// The simulator gives the values that LLVM's sm90 integration tests expect of hardware: the order of a tile's pieces
// after a load with the swizzle of 128 bytes, and the product of upstream's own descriptors for two 64x64 halves of B.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %python -c "import numpy as np; a = (np.arange(8192) // 8).reshape(128, 64); \
// RUN:   [np.save(str(i), x) for i, x in enumerate([a.astype('f2'), (a % 13).reshape(64, 128).astype('f2'), \
// RUN:     np.zeros((128, 64), 'f2'), np.zeros((128, 128), 'f4')])]"
// RUN: laneflow run %s --target sm_90a --arg 0.npy --arg 1.npy --arg 2.npy --arg 3.npy --out .
// RUN: %python -c "import numpy as np; a, b, seen, c = (np.load(f'arg{i}.npy').astype(int) for i in range(4)); \
// RUN:   assert (a @ b == c).all(); [print(*row[::8]) for row in seen]" | FileCheck %s
// CHECK:      0 1 2 3 4 5 6 7
// CHECK-NEXT: 9 8 11 10 13 12 15 14
// CHECK-NEXT: 18 19 16 17 22 23 20 21
// CHECK:      63 62 61 60 59 58 57 56
// CHECK-NEXT: 64 65 66 67 68 69 70 71
// CHECK:      164 165 166 167 160 161 162 163

!tall = memref<128x64xf16, 3>
!half = memref<64x64xf16, 3>
!wide = memref<64x128xf16, 3>
!of_a = !nvgpu.tensormap.descriptor<tensor = !tall, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!of_b = !nvgpu.tensormap.descriptor<tensor = !half, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>
!bytes = memref<32768xi8, 3>

func.func @main(%a: memref<128x64xf16>, %b: memref<64x128xf16>, %seen: memref<128x64xf16>, %c: memref<128x128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %any_a = memref.cast %a : memref<128x64xf16> to memref<*xf16>
  %any_b = memref.cast %b : memref<64x128xf16> to memref<*xf16>
  %map_a = nvgpu.tma.create.descriptor %any_a box[%c128, %c64] : memref<*xf16> -> !of_a
  %map_b = nvgpu.tma.create.descriptor %any_b box[%c64, %c64] : memref<*xf16> -> !of_b
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%row, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %at_b = arith.constant 16384 : index
    %at_half = arith.constant 24576 : index
    %all = arith.constant 32768 : index
    %even = arith.constant false
    %pool = memref.alloca() {alignment = 1024} : !bytes
    %left = memref.view %pool[%c0][] : !bytes to !tall
    %right = memref.view %pool[%at_b][] : !bytes to !wide
    %first = memref.view %pool[%at_b][] : !bytes to !half
    %second = memref.view %pool[%at_half][] : !bytes to !half
    %full = nvgpu.mbarrier.create -> !barrier
    %leads = arith.cmpi eq, %row, %c0 : index
    scf.if %leads {
      nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
      nvvm.fence.mbarrier.init
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %all : !barrier
      nvgpu.tma.async.load %map_a[%c0, %c0], %full[%c0] to %left : !of_a, !barrier -> !tall
      nvgpu.tma.async.load %map_b[%c0, %c0], %full[%c0] to %first : !of_b, !barrier -> !half
      nvgpu.tma.async.load %map_b[%c64, %c0], %full[%c0] to %second : !of_b, !barrier -> !half
    }
    gpu.barrier
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %all : !barrier
    scf.for %column = %c0 to %c64 step %c1 {
      %value = memref.load %left[%row, %column] : !tall
      memref.store %value, %seen[%row, %column] : memref<128x64xf16>
    }
    %x = nvgpu.warpgroup.generate.descriptor %left, %map_a : !tall, !of_a -> <tensor = !tall>
    %y = nvgpu.warpgroup.generate.descriptor %right, %map_b : !wide, !of_b -> <tensor = !wide>
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sums
    %sums = nvgpu.warpgroup.mma %x, %y, %zero {transposeB, waitGroup = 0} : <tensor = !tall>, <tensor = !wide>, !sums -> !sums
    nvgpu.warpgroup.mma.store %sums, %c : !sums to memref<128x128xf32>
    gpu.terminator
  }
  return
}
