// Each element is held to the roundings that feed it. The copies of this file
// that stand for wrong code are off by a thousandth, which bf16 hides and f32
// does not.

// RUN: sed 's/%%fine = arith.constant 1.0/&01/' %s > %t.fine.mlir
// RUN: sed 's/%%coarse = arith.constant 1.0/&01/' %s > %t.coarse.mlir
// RUN: for entry in buffers loop tensors; do \
// RUN:   laneflow check %s --target sm_90 --entry $entry --lowered %t.coarse.mlir || exit 1; \
// RUN:   not laneflow check %s --target sm_90 --entry $entry --lowered %t.fine.mlir 2>&1 || exit 1; \
// RUN: done | FileCheck %s

// CHECK: mismatch: arg2[
func.func @buffers(%x: memref<64xf32>, %rounded: memref<64xf32>, %kept: memref<64xf32>, %narrow: memref<64xbf16>) {
  %fine = arith.constant 1.0 : f32
  %coarse = arith.constant 1.0 : f32
  %between = memref.alloc() : memref<64xbf16>
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xf32>
    %square = arith.mulf %v, %v : f32
    %cut = arith.truncf %square : f32 to bf16
    %short = math.exp %cut : bf16
    memref.store %short, %between[%i] : memref<64xbf16>
    // An input of a narrow type is exact.
    %given = memref.load %narrow[%i] : memref<64xbf16>
    %wide = arith.extf %given : bf16 to f32
    %scaled = arith.mulf %wide, %fine : f32
    memref.store %scaled, %kept[%i] : memref<64xf32>
  }
  call @scale(%between, %coarse, %rounded) : (memref<64xbf16>, f32, memref<64xf32>) -> ()
  memref.dealloc %between : memref<64xbf16>
  return
}

func.func private @scale(%from: memref<64xbf16>, %factor: f32, %to: memref<64xf32>) {
  scf.forall (%i) in (64) {
    %v = memref.load %from[%i] : memref<64xbf16>
    %wide = arith.extf %v : bf16 to f32
    %scaled = arith.mulf %wide, %factor : f32
    memref.store %scaled, %to[%i] : memref<64xf32>
  }
  return
}

// CHECK: mismatch: result1[
func.func @loop(%x: f32, %y: bf16) -> (f32, f32) {
  %fine = arith.constant 1.0 : f32
  %coarse = arith.constant 1.0 : f32
  %sums:2 = affine.for %i = 0 to 3 iter_args(%short = %y, %long = %x) -> (bf16, f32) {
    %a = math.sin %short : bf16
    %b = arith.addf %long, %x : f32
    affine.yield %a, %b : bf16, f32
  }
  %wide = arith.extf %sums#0 : bf16 to f32
  %rounded = arith.mulf %wide, %coarse : f32
  %kept = arith.mulf %sums#1, %fine : f32
  return %rounded, %kept : f32, f32
}

// CHECK: mismatch: result1[
#same = affine_map<(i) -> (i)>
func.func @tensors(%x: tensor<64xf32>, %y: tensor<64xbf16>) -> (tensor<64xf32>, tensor<64xf32>) {
  %fine = arith.constant 1.0 : f32
  %coarse = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<64xf32>
  %both:2 = linalg.generic {indexing_maps = [#same, #same, #same, #same], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<64xf32>, tensor<64xbf16>) outs(%empty, %empty : tensor<64xf32>, tensor<64xf32>) {
  ^bb0(%a: f32, %b: bf16, %unused: f32, %unused_too: f32):
    %power = math.exp %b : bf16
    %wide = arith.extf %power : bf16 to f32
    %rounded = arith.mulf %wide, %coarse : f32
    %kept = arith.mulf %a, %fine : f32
    linalg.yield %rounded, %kept : f32, f32
  } -> (tensor<64xf32>, tensor<64xf32>)
  return %both#0, %both#1 : tensor<64xf32>, tensor<64xf32>
}
