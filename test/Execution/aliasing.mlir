// Views that overlap share one mirror on the device, and the host sees each
// launch's writes in time.
// RUN: laneflow check %s --target sm_90

!view = memref<64xf32, strided<[1], offset: ?>>
func.func private @double(%from: !view, %to: !view) {
  scf.forall (%i) in (64) {
    %x = memref.load %from[%i] : !view
    %y = arith.addf %x, %x : f32
    memref.store %y, %to[%i] : !view
  }
  return
}

func.func @main(%a: memref<128xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %low = memref.subview %a[%c0] [64] [1] : memref<128xf32> to !view
  %high = memref.subview %a[%c64] [64] [1] : memref<128xf32> to !view
  call @double(%low, %low) : (!view, !view) -> ()
  call @double(%low, %high) : (!view, !view) -> ()
  %x = memref.load %a[%c64] : memref<128xf32>
  memref.store %x, %a[%c0] : memref<128xf32>
  call @double(%low, %high) : (!view, !view) -> ()
  return %x : f32
}
