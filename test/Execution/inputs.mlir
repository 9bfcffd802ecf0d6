// `check` looks for inputs that mean something, and fails if it finds none.
// DEFINE: %{check} = laneflow check %s --target sm_80 --entry

// RUN: sed 's/math.acosh/math.asinh/' %s > %t.mlir
// RUN: %{check} above_one
// RUN: not %{check} above_one --lowered %t.mlir 2>&1 | grep 'but the source gives'
// RUN: not %{check} above_one --range -1,0 2>&1 | FileCheck %s --check-prefix=NAN
// NAN: these inputs could show no fault, as all of result0 is NaN; choose others with --range or --arg
func.func @above_one(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = math.acosh %x : tensor<64xf32>
  return %y : tensor<64xf32>
}

// RUN: sed 's/1.1e6/1.11e6/' %s > %t.mlir
// RUN: not %{check} chaotic --lowered %t.mlir 2>&1 | FileCheck %s --check-prefix=LOST
// LOST: could show no fault, as rounding alone could change all of result0 by its own size
func.func @chaotic(%x: tensor<512xbf16>) -> tensor<512xbf16> {
  %huge = arith.constant dense<1.1e6> : tensor<512xbf16>
  %power = math.exp %x : tensor<512xbf16>
  %angle = arith.mulf %power, %huge : tensor<512xbf16>
  %y = math.sin %angle : tensor<512xbf16>
  return %y : tensor<512xbf16>
}

// Only the reference's own test of the slice says that the offset is too high.
// RUN: %{check} computed_offset
func.func @computed_offset(%x: tensor<64xf32>, %i: index) -> tensor<8xf32> {
  %first = affine.apply affine_map<(i) -> (8 * i)>(%i)
  %y = tensor.extract_slice %x[%first] [8] [1] : tensor<64xf32> to tensor<8xf32>
  return %y : tensor<8xf32>
}

// Each run starts from the global's initial value.
// RUN: sed 's/math.cos/math.sin/' %s > %t.mlir
// RUN: %{check} counts
// RUN: not %{check} counts --lowered %t.mlir 2>&1 | grep 'but the source gives'
memref.global "private" @total : memref<f32> = dense<0.5>
func.func @counts(%x: f32) -> f32 {
  %total = memref.get_global @total : memref<f32>
  %old = memref.load %total[] : memref<f32>
  %term = math.cos %x : f32
  %new = arith.addf %old, %term : f32
  memref.store %new, %total[] : memref<f32>
  return %new : f32
}

// Blocks keep finishing, but the loop around them does not.
// RUN: not %{check} endless --timeout 2 2>&1 | grep 'may never end'
func.func @endless(%x: memref<4xi32>) {
  cf.br ^again
^again:
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%x : memref<4xi32>)
  cf.br ^again
}

// RUN: not laneflow check %inputs/verdicts/odd_tiles.mlir --target pvc --timeout 0.001 2>&1 \
// RUN:   | grep 'a step of compiling did not finish'

// It is also tried on larger values.
// RUN: sed 's/dense<1.5>/dense<9.0>/' %s > %t.mlir
// RUN: not %{check} clips --lowered %t.mlir 2>&1 | grep 'but the source gives'
func.func @clips(%x: tensor<100xf32>) -> tensor<100xf32> {
  %most = arith.constant dense<1.5> : tensor<100xf32>
  %y = arith.minimumf %x, %most : tensor<100xf32>
  return %y : tensor<100xf32>
}

// RUN: not %{check} overflows 2>&1 | grep 'could show no fault, as all of result0 is infinite'
func.func @overflows(%x: tensor<32xf32>) -> tensor<32xf32> {
  %much = arith.constant dense<1000.0> : tensor<32xf32>
  %large = arith.addf %x, %much : tensor<32xf32>
  %y = math.exp %large : tensor<32xf32>
  return %y : tensor<32xf32>
}
