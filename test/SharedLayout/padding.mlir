// Two buffers that fill 48 KiB, and would not fit if each were padded to whole
// lines.

// RUN: for chip in sm_80 sm_90; do laneflow check %s --target $chip || exit 1; done

!long = memref<12284xf32, #gpu.address_space<workgroup>>
!short = memref<3xf32, #gpu.address_space<workgroup>>
func.func @through(%a: memref<12284xf32>, %b: memref<3xf32>, %c: memref<12284xf32>, %d: memref<3xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%nx = %c64, %ny = %c1, %nz = %c1) workgroup(%long : !long, %short : !short) {
    memref.copy %a, %long : memref<12284xf32> to !long
    memref.copy %b, %short : memref<3xf32> to !short
    memref.copy %long, %c : !long to memref<12284xf32>
    memref.copy %short, %d : !short to memref<3xf32>
    gpu.terminator
  }
  return
}
