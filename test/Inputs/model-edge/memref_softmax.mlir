// A softmax in place on a strided view, and a product into another.
func.func @main(%x: memref<24x200xf32>, %w: memref<100x40xf32>, %y: memref<24x80xf32>) {
  %left = memref.subview %x[0, 3] [24, 100] [1, 1] : memref<24x200xf32> to memref<24x100xf32, strided<[200, 1], offset: 3>>
  %even = memref.subview %y[0, 0] [24, 40] [1, 2] : memref<24x80xf32> to memref<24x40xf32, strided<[80, 2]>>
  linalg.softmax dimension(1) ins(%left : memref<24x100xf32, strided<[200, 1], offset: 3>>)
      outs(%left : memref<24x100xf32, strided<[200, 1], offset: 3>>)
  linalg.matmul ins(%left, %w : memref<24x100xf32, strided<[200, 1], offset: 3>>, memref<100x40xf32>)
      outs(%even : memref<24x40xf32, strided<[80, 2]>>)
  return
}
