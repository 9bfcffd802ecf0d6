// Ops of hand-written kernels that upstream's conversions leave out.
// RUN: for target in sm_90 pvc; do for entry in attributions tail indexed math; do \
// RUN:   laneflow check %s --entry $entry --target $target || exit 1; done; done
// RUN: laneflow compile %s --target pvc -o %t.spv && %spirv-val %t.spv
// RUN: laneflow compile %s --target sm_90 -o %t.ptx

// The simulator sees each element of a masked access.
// RUN: sed '/^  %%end = /s/.*/%%end = arith.constant 200 : index/' %s \
// RUN:   | not laneflow check - --entry indexed --target sm_90 2>&1 | grep out-of-bounds

!shared = memref<32xf32, #gpu.address_space<workgroup>>
!private = memref<1xf32, #gpu.address_space<private>>
func.func @attributions(%a: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%nx = %c32, %ny = %c1, %nz = %c1)
      workgroup(%all : !shared) private(%mine : !private) {
    %value = memref.load %a[%x] : memref<32xf32>
    memref.store %value, %mine[%c0] : !private
    %kept = memref.load %mine[%c0] : !private
    memref.store %kept, %all[%x] : !shared
    gpu.barrier
    %neighbour = arith.xori %x, %c1 : index
    %swapped = memref.load %all[%neighbour] : !shared
    memref.store %swapped, %a[%x] : memref<32xf32>
    gpu.terminator
  }
  return
}

func.func @tail(%a: memref<101xf32>, %o: memref<103xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c103 = arith.constant 103 : index
  %padding = arith.constant 7.0 : f32
  scf.parallel (%i) = (%c0) to (%c103) step (%c4) {
    %four = vector.transfer_read %a[%i], %padding : memref<101xf32>, vector<4xf32>
    vector.transfer_write %four, %o[%i] : vector<4xf32>, memref<103xf32>
  }
  return
}

func.func @indexed(%a: memref<128xf32>, %o: memref<128xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %end = arith.constant 128 : index
  scf.parallel (%i) = (%c0) to (%end) step (%c4) {
    %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
    %from = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32>
    %to = arith.constant dense<[1, 0, 3, 2]> : vector<4xi32>
    %zero = arith.constant dense<0.0> : vector<4xf32>
    %four = vector.gather %a[%i] [%from], %mask, %zero : memref<128xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %o[%i] [%to], %mask, %four : memref<128xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  }
  return
}

func.func @math(%a: memref<64xbf16>) {
  affine.parallel (%i) = (0) to (64) {
    %x = affine.load %a[%i] : memref<64xbf16>
    %y = math.fma %x, %x, %x : bf16
    %finite = math.isfinite %y : bf16
    %z = arith.select %finite, %y, %x : bf16
    affine.store %z, %a[%i] : memref<64xbf16>
  }
  return
}
