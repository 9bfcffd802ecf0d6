// The pitch and the step of %j are known only through the call.
func.func private @clear(%a: memref<1048576xf32>, %pitch: index, %step: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  scf.parallel (%i, %j) = (%c0, %c0) to (%c64, %c64) step (%c1, %step) {
    %row = arith.muli %i, %pitch : index
    %column = arith.remui %j, %pitch : index
    %at = arith.addi %row, %column : index
    memref.store %zero, %a[%at] : memref<1048576xf32>
  }
  return
}

func.func @main(%a: memref<1048576xf32>) {
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %pitch = arith.muli %c2, %c64 : index
  call @clear(%a, %pitch, %c2) : (memref<1048576xf32>, index, index) -> ()
  return
}
