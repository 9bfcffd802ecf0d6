// RUN: laneflow-opt %s --laneflow-expose-loops | FileCheck %s

// CHECK-LABEL: @apart
// CHECK:       scf.parallel
// CHECK:       scf.for {{.*}} iter_args
func.func @apart(%a: memref<8x8xf32>, %x: memref<8xf32>, %y: memref<8xf32> {llvm.noalias}) {
  linalg.matvec ins(%a, %x : memref<8x8xf32>, memref<8xf32>) outs(%y : memref<8xf32>)
  return
}

// The sum stays in memory, where another argument may see it.
// CHECK-LABEL: @may_overlap
// CHECK-NOT:   iter_args
// CHECK:       return
func.func @may_overlap(%x: memref<8xf32>, %y: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c1) step (%c1) {
    scf.for %j = %c0 to %c8 step %c1 {
      %u = memref.load %x[%j] : memref<8xf32>
      %v = memref.load %y[%i] : memref<8xf32>
      %sum = arith.addf %u, %v : f32
      memref.store %sum, %y[%i] : memref<8xf32>
    }
  }
  return
}

// CHECK-LABEL: @sizes
// CHECK:       cf.assert {{.*}} "dimension 0 of operand 1 of 'linalg.exp' does not match
func.func @sizes(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.exp ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}
