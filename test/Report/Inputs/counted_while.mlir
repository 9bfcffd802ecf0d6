// Row sums by a loop that counts for itself.
func.func @sum(%rows: memref<128x128xf32>, %sums: memref<128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant 128 : index
  %zero = arith.constant 0.0 : f32
  scf.forall (%i) in (128) {
    %last:2 = scf.while (%k = %c0, %sum = %zero) : (index, f32) -> (index, f32) {
      %more = arith.cmpi ult, %k, %end : index
      scf.condition(%more) %k, %sum : index, f32
    } do {
    ^body(%k: index, %sum: f32):
      %x = memref.load %rows[%i, %k] : memref<128x128xf32>
      %added = arith.addf %sum, %x : f32
      %next = arith.addi %k, %c1 : index
      scf.yield %next, %added : index, f32
    }
    memref.store %last#1, %sums[%i] : memref<128xf32> loc("elsewhere.py":400:1)
  }
  return
}
