// A mirror ends with the memory that it stands for.
// RUN: laneflow check %s --target sm_90 --entry pool
// RUN: laneflow check %s --target sm_90 --entry scope
// RUN: laneflow check %s --target sm_90 --entry moved

!m = memref<?xf32>
func.func @pool(%a: !m, %o: !m) {
  %c0 = arith.constant 0 : index
  %shift = arith.constant 262144 : index
  %n = memref.dim %a, %c0 : !m
  %pool = memref.alloc() : memref<67108864xi8>
  %t = memref.view %pool[%shift][%n] : memref<67108864xi8> to !m
  linalg.add ins(%a, %a : !m, !m) outs(%t : !m)
  linalg.add ins(%t, %a : !m, !m) outs(%o : !m)
  %base:4 = memref.extract_strided_metadata %pool : memref<67108864xi8> -> memref<i8>, index, index, index
  memref.dealloc %base#0 : memref<i8>
  return
}

func.func @scope(%a: !m, %o: !m) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : !m
  memref.alloca_scope {
    %t = memref.alloca(%n) : !m
    linalg.add ins(%a, %a : !m, !m) outs(%t : !m)
    linalg.add ins(%t, %a : !m, !m) outs(%o : !m)
  }
  return
}

func.func @moved(%a: memref<32xf32>, %o: memref<32xf32>) {
  %t = memref.alloc() : memref<32xf32>
  linalg.add ins(%a, %a : memref<32xf32>, memref<32xf32>) outs(%t : memref<32xf32>)
  %u = memref.realloc %t : memref<32xf32> to memref<64xf32>
  %v = memref.subview %u[0] [32] [1] : memref<64xf32> to memref<32xf32, strided<[1]>>
  linalg.add ins(%v, %a : memref<32xf32, strided<[1]>>, memref<32xf32>) outs(%o : memref<32xf32>)
  memref.dealloc %u : memref<64xf32>
  return
}
