// Ordinary stores fill both operands of a product, twice, and nothing fences or waits.
#shared = #gpu.address_space<workgroup>
!tile = memref<64x64xf16, #shared>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!operand = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
memref.global "private" @operand : !tile {alignment = 1024}
func.func @square(%a: memref<128x64xf16>, %o: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %any = memref.cast %a : memref<128x64xf16> to memref<*xf16>
  %map = nvgpu.tma.create.descriptor %any box[%c64, %c64] : memref<*xf16> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%nx = %c128, %ny = %c1, %nz = %c1)
      workgroup(%staged : memref<64x64xf32, #shared>) {
    %tile = memref.get_global @operand : !tile
    %column = arith.remui %tx, %c64 : index
    %top = arith.divui %tx, %c64 : index
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %sum = scf.for %k = %c0 to %c128 step %c64 iter_args(%partial = %zero) -> !sum {
      gpu.barrier
      scf.for %row = %top to %c64 step %c2 {
        %from = arith.addi %k, %row : index
        %v = memref.load %a[%from, %column] : memref<128x64xf16>
        memref.store %v, %tile[%row, %column] : !tile
      }
      gpu.barrier
      %x = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !operand
      %next = nvgpu.warpgroup.mma %x, %x, %partial {transposeB} : !operand, !operand, !sum -> !sum
      scf.yield %next : !sum
    }
    nvgpu.warpgroup.mma.store %sum, %staged : !sum to memref<64x64xf32, #shared>
    gpu.barrier
    scf.for %row = %top to %c64 step %c2 {
      %v = memref.load %staged[%row, %column] : memref<64x64xf32, #shared>
      memref.store %v, %o[%row, %column] : memref<64x64xf32>
    }
    gpu.terminator
  }
  return
}
