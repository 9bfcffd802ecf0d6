// Indices that pass through floats and math ops.
func.func @upsample(%from: memref<4096xf32>, %to: memref<4096xf32>) {
  %half = arith.constant 0.5 : f32
  %shift = arith.constant 2 : i32
  scf.forall (%i) in (4096) {
    %integer = arith.index_cast %i : index to i32
    %shifted = arith.subi %integer, %shift : i32
    %reflected = math.absi %shifted : i32
    %real = arith.sitofp %reflected : i32 to f32
    %scaled = arith.mulf %real, %half : f32
    %floor = math.floor %scaled : f32
    %nearest = arith.fptosi %floor : f32 to i32
    %j = arith.index_cast %nearest : i32 to index
    %x = memref.load %from[%j] : memref<4096xf32>
    memref.store %x, %to[%i] : memref<4096xf32>
  }
  return
}
