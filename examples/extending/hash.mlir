// Only the low half of the hash is used, but all of the square.
func.func private @mix(%hash: i64, %word: i64) -> i64 {
  %product = arith.muli %hash, %word : i64
  %sum = arith.addi %product, %word : i64
  return %sum : i64
}

func.func @hash(%seed: i64, %rounds: index) -> (i32, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %hash = scf.for %i = %c0 to %rounds step %c1 iter_args(%sofar = %seed) -> i64 {
    %next = func.call @mix(%sofar, %seed) : (i64, i64) -> i64
    scf.yield %next : i64
  }
  %low = arith.trunci %hash : i64 to i32
  %square = func.call @mix(%seed, %seed) : (i64, i64) -> i64
  return %low, %square : i32, i64
}
