!rows = memref<?x8xf32>
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
memref.global "private" constant @weights : memref<16384xf32> = dense<0.75>

func.func @double(%x: memref<4096xf32>, %y: memref<4096xf32>) {
  scf.forall (%i) in (4096) {
    %v = memref.load %x[%i] : memref<4096xf32>
    %d = arith.addf %v, %v : f32
    memref.store %d, %y[%i] : memref<4096xf32>
  }
  return
}

// The kernel may write either buffer, for all that an analysis can tell.
func.func @clear_one(%first: i1, %x: memref<16384xf32>) {
  %w = memref.get_global @weights : memref<16384xf32>
  %target = arith.select %first, %x, %w : memref<16384xf32>
  scf.forall (%i) in (16384) {
    %v = memref.load %w[%i] : memref<16384xf32>
    memref.store %v, %target[%i] : memref<16384xf32>
  }
  return
}

// Host code reads and writes between two launches.
func.func @mixed(%x: memref<4096xf32>, %y: memref<4096xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  call @double(%x, %y) : (memref<4096xf32>, memref<4096xf32>) -> ()
  scf.for %i = %c1 to %c9 step %c1 {
    %before = arith.subi %i, %c1 : index
    %u = memref.load %y[%before] : memref<4096xf32>
    %v = memref.load %y[%i] : memref<4096xf32>
    %sum = arith.addf %u, %v : f32
    memref.store %sum, %y[%i] : memref<4096xf32>
  }
  call @double(%y, %x) : (memref<4096xf32>, memref<4096xf32>) -> ()
  %last = memref.load %x[%c9] : memref<4096xf32>
  memref.store %last, %y[%c0] : memref<4096xf32>
  return %last : f32
}

func.func @copy_rows(%from: !rows) -> !rows {
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %n = memref.dim %from, %c0 : !rows
  %to = memref.alloc(%n) : !rows
  call @expect_below(%n, %c100) : (index, index) -> ()
  memref.copy %from, %to : !rows to !rows
  return %to : !rows
}

func.func private @expect_below(%n: index, %limit: index) {
  %fits = arith.cmpi ult, %n, %limit : index
  cf.assert %fits, "too many rows"
  return
}

func.func @allocate(%n: index) -> memref<?xi8> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i8
  %bytes = memref.alloc(%n) : memref<?xi8>
  memref.store %one, %bytes[%c0] : memref<?xi8>
  return %bytes : memref<?xi8>
}

func.func @apart(%a: !any {llvm.noalias}, %b: !any {llvm.noalias}, %o: !any {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %u = memref.load %a[%c0, %c0] : !any
  %v = memref.load %b[%c0, %c0] : !any
  %sum = arith.addf %u, %v : f32
  memref.store %sum, %o[%c0, %c0] : !any
  return
}

func.func @add(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.add ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
  return
}

// The collapsed view takes its first stride from the dimension of size 1.
func.func @second_row(%x: memref<?x?x?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.collapse_shape %x [[0, 1], [2]] : memref<?x?x?xf32> into memref<?x?xf32>
  %v = memref.load %rows[%c1, %c0] : memref<?x?xf32>
  return %v : f32
}

// Its name is also that of a function which the runtime calls.
func.func @memcpy(%from: memref<*xf32>, %to: memref<*xf32>) {
  %ranked = memref.cast %to : memref<*xf32> to memref<4xf32>
  memref.copy %from, %to : memref<*xf32> to memref<*xf32>
  return
}
