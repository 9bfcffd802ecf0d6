// Parameters and results of each form.
memref.global "private" constant @table : memref<3xi16> = dense<[5, -6, 7]>

func.func @numbers(%b: i1, %c: i8, %h: f16, %n: index, %d: f64) -> (i1, f64, i8, f16, index) {
  return %b, %d, %c, %h, %n : i1, f64, i8, f16, index
}

func.func @"is.odd"(%n: i32) -> i1 {
  %odd = arith.trunci %n : i32 to i1
  return %odd : i1
}

func.func @brain(%x: bf16) -> bf16 {
  return %x : bf16
}

func.func @conjugate(%z: complex<f32>) -> complex<f32> {
  %c = complex.conj %z : complex<f32>
  return %c : complex<f32>
}

func.func @rank(%x: memref<*xf32>) -> (index, memref<*xf32>) {
  %rank = memref.rank %x : memref<*xf32>
  return %rank, %x : index, memref<*xf32>
}

func.func @views(%x: memref<8xf32>) -> (memref<3xf32, strided<[2], offset: 1>>, memref<3xi16>) {
  %odd = memref.subview %x[1] [3] [2] : memref<8xf32> to memref<3xf32, strided<[2], offset: 1>>
  %table = memref.get_global @table : memref<3xi16>
  return %odd, %table : memref<3xf32, strided<[2], offset: 1>>, memref<3xi16>
}

func.func @compare(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xi1>, tensor<?xf32>) {
  %less = arith.cmpf olt, %x, %y : tensor<?xf32>
  %least = arith.select %less, %x, %y : tensor<?xi1>, tensor<?xf32>
  return %less, %least : tensor<?xi1>, tensor<?xf32>
}

func.func @narrow(%x: tensor<?xf32>) -> tensor<?xbf16> {
  %y = arith.truncf %x : tensor<?xf32> to tensor<?xbf16>
  return %y : tensor<?xbf16>
}

func.func @widen(%x: tensor<?xf8E4M3FN>) -> tensor<?xf32> {
  %y = arith.extf %x : tensor<?xf8E4M3FN> to tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func @same(%x: tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f32>> {
  return %x : tensor<?xcomplex<f32>>
}

!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @scale(%factor: f32, %from: !any, %to: !any) {
  linalg.map ins(%from : !any) outs(%to : !any) (%v: f32, %old: f32) {
    %scaled = arith.mulf %v, %factor : f32
    linalg.yield %scaled : f32
  }
  return
}

func.func @clear(%x: memref<4x8xi32>) {
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%x : memref<4x8xi32>)
  return
}

func.func @nibbles(%x: memref<4xi4>, %n: i4) {
  return
}
