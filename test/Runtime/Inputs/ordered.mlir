!y = memref<4096xf32>
memref.global "private" constant @rows : memref<8x4096xf32> = dense<0.5>
func.func private @clock() -> i64

func.func @add_rows(%y: !y) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %rows = memref.get_global @rows : memref<8x4096xf32>
  scf.for %r = %c0 to %c8 step %c1 {
    %row = memref.subview %rows[%r, 0] [1, 4096] [1, 1] : memref<8x4096xf32> to memref<4096xf32, strided<[1], offset: ?>>
    linalg.add ins(%row, %y : memref<4096xf32, strided<[1], offset: ?>>, !y) outs(%y : !y)
  }
  return
}

func.func @fill(%y: !y) {
  %value = arith.constant 2.5 : f32
  %own = gpu.alloc() : !y
  gpu.memset %own, %value : !y, f32
  gpu.memcpy %y, %own : !y, !y
  gpu.dealloc %own : !y
  return
}

func.func @clear(%y: !y) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%y : !y)
  return
}

func.func @clear_and_look(%y: !y) -> i64 {
  call @clear(%y) : (!y) -> ()
  %now = call @clock() : () -> i64
  return %now : i64
}
