// Each band of `to` is the band of `from` above it plus one. Where the two are
// one matrix, a tile that was fetched ahead would be stale.
// RUN: laneflow check %s --target sm_90 --entry same
// RUN: laneflow check %s --target sm_90 --entry apart
// RUN: laneflow explain %s --target sm_90 | FileCheck %s
// CHECK: TMA load in boxes of 16x32, 3 stages

!tile = memref<16x32xf32, #gpu.address_space<workgroup>>
!matrix = memref<128x32xf32>
!window = memref<16x32xf32, strided<[32, 1], offset: ?>>
func.func @apart(%from: !matrix, %to: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c112 = arith.constant 112 : index
  %one = arith.constant 1.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%nx = %c32, %ny = %c16, %nz = %c1)
      workgroup(%tile : !tile) {
    scf.for %top = %c0 to %c112 step %c16 {
      %band = memref.subview %from[%top, 0] [16, 32] [1, 1] : !matrix to !window
      memref.copy %band, %tile : !window to !tile
      %next = arith.addi %top, %c16 : index
      %row = arith.addi %next, %ty : index
      %above = memref.load %tile[%ty, %tx] : !tile
      %sum = arith.addf %above, %one : f32
      memref.store %sum, %to[%row, %tx] : !matrix
    }
    gpu.terminator
  }
  return
}

func.func @same(%a: !matrix) {
  call @apart(%a, %a) : (!matrix, !matrix) -> ()
  return
}
