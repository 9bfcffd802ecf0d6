// A loop on block y has more iterations than a grid has blocks that way, so each block takes several.

// RUN: laneflow check %s --target sm_80 | FileCheck %s
// CHECK: grid 1x65535x1

func.func @fill(%out: memref<70000xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 70000 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %i, %out[%i] : memref<70000xindex>
  } {mapping = [#gpu.loop_dim_map<processor = block_y, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  return
}
