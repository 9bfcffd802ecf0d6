// RUN: laneflow-opt %s --laneflow-map-loops=print-analysis-only > %t
// RUN: FileCheck %s < %t
// RUN: laneflow-opt %s | diff - <(grep -v '^//' %t)

// CHECK-LABEL: // @sums
// CHECK: %arg2: {memref.load@[[#@LINE+10]]: 8, memref.load@[[#@LINE+11]]: 0}
// CHECK: %arg3: {memref.load@[[#@LINE+10]]: 4} => thread_x
func.func @sums(%a: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    %twice = arith.addi %i, %i : index
    %sum = arith.addi %i, %j : index
    %only_j = arith.subi %sum, %i : index

    %x = memref.load %a[%twice] : memref<?xf32>
    %y = memref.load %a[%only_j] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: // @views
// CHECK: %arg2: {{.*}}: 2} => thread_x
// CHECK: %arg3: {{.*}}: symbolic} => thread_y
func.func @views(%a: memref<?x?xf16, strided<[1, ?]>>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    %row = memref.subview %a[%i, 0] [1, %n] [1, 1] : memref<?x?xf16, strided<[1, ?]>> to memref<?xf16, strided<[?], offset: ?>>
    %x = memref.load %row[%j] : memref<?xf16, strided<[?], offset: ?>>
  }
  return
}

// A counter keeps its stride, and a product does not.
// CHECK-LABEL: // @carried
// CHECK: %arg2: {{.*}}: 4} => thread_x
// CHECK: %arg3: {{.*}}: unknown} => thread_y
func.func @carried(%a: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    %r:2 = scf.for %k = %c0 to %n step %c1 iter_args(%p = %i, %q = %j) -> (index, index) {
      %x = memref.load %a[%p] : memref<?xf32>
      %y = memref.load %a[%q] : memref<?xf32>
      %next_p = arith.addi %p, %n : index
      %next_q = arith.muli %q, %c3 : index
      scf.yield %next_p, %next_q : index, index
    }
  }
  return
}

func.func private @offset(%row: index, %column: index) -> index {
  %at = affine.apply affine_map<(r, c) -> (r * 100 + c)>(%row, %column)
  return %at : index
}

// The two calls of one helper do not mix.
// CHECK-LABEL: // @calls
// CHECK: %arg2: {{.*}}: 400, {{.*}}: 4}
// CHECK: %arg3: {{.*}}: 4, {{.*}}: 400}
func.func @calls(%a: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    %p = func.call @offset(%i, %j) : (index, index) -> index
    %q = func.call @offset(%j, %i) : (index, index) -> index
    %x = memref.load %a[%p] : memref<?xf32>
    %y = memref.load %a[%q] : memref<?xf32>
  }
  return
}
