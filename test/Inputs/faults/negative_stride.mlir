// The green channel of an image that is viewed as BGR: y[i] = x[:, ::-1][i, 1].
!flipped = memref<256x3xf32, strided<[3, -1], offset: 2>>
func.func @run(%x: memref<256x3xf32>, %y: memref<256xf32>) {
  %bgr = memref.subview %x[0, 2] [256, 3] [1, -1] : memref<256x3xf32> to !flipped
  affine.parallel (%i) = (0) to (256) {
    %g = affine.load %bgr[%i, 1] : !flipped
    affine.store %g, %y[%i] : memref<256xf32>
  }
  return
}
