// A failed assert fails the call on both vendors, in any kernel.
// DEFINE: %{check} = laneflow check %s --entry

// RUN: for entry in nest helper stopping tile; do for chip in sm_80 pvc; do \
// RUN:   %{check} $entry --target $chip --range 6,7 || exit 1; \
// RUN:   not %{check} $entry --target $chip 2>&1 | grep "assertion failed.*: small in the $entry" || exit 1; \
// RUN: done; done
func.func @nest(%x: memref<64xf32>, %y: memref<64xf32>) {
  %five = arith.constant 5.0 : f32
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xf32>
    %big = arith.cmpf ogt, %v, %five : f32
    cf.assert %big, "small in the nest"
    // Whoever goes on from a failed assert stores far outside.
    %far = arith.constant 100000 : index
    %j = arith.select %big, %i, %far : index
    memref.store %v, %y[%j] : memref<64xf32>
  }
  return
}

func.func private @expect_positive(%i: index) {
  %zero = arith.constant 0 : index
  %positive = arith.cmpi sgt, %i, %zero : index
  cf.assert %positive, "small in the stopping helper"
  return
}

func.func @stopping(%x: memref<64xf32>, %y: memref<64xf32>) {
  %five = arith.constant 5.0 : f32
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xf32>
    %big = arith.cmpf ogt, %v, %five : f32
    %far = arith.constant -100000 : index
    %one = arith.constant 1 : index
    %step = arith.select %big, %one, %far : index
    func.call @expect_positive(%step) : (index) -> ()
    %j = arith.muli %i, %step : index
    memref.store %v, %y[%j] : memref<64xf32>
  }
  return
}

func.func private @expect_big(%v: f32) {
  %five = arith.constant 5.0 : f32
  %big = arith.cmpf ogt, %v, %five : f32
  cf.assert %big, "small in the helper"
  return
}

func.func @helper(%x: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%nx = %c64, %ny = %c1, %nz = %c1) {
    %v = memref.load %x[%tx] : memref<64xf32>
    func.call @expect_big(%v) : (f32) -> ()
    gpu.barrier
    gpu.terminator
  }
  return
}

gpu.module @kernels {
  gpu.func @tile(%x: memref<64xf32>) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %five = arith.constant 5.0 : f32
    %all = vector.transfer_read %x[%c0], %five : memref<64xf32>, vector<64xf32>
    %least = vector.reduction <minimumf>, %all : vector<64xf32> into f32
    %big = arith.cmpf ogt, %least, %five : f32
    cf.assert %big, "small in the tile"
    gpu.return
  }
}
