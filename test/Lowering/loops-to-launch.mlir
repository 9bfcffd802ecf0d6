// RUN: laneflow-opt %s --laneflow-set-target=chip=sm_90 --laneflow-loops-to-launch | FileCheck %s

#block = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#thread = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>

// A buffer between the levels is the block's, and a store there happens once.
// CHECK:     gpu.launch
// CHECK:       memref.alloca() : memref<f32, #gpu.address_space<workgroup>>
// CHECK:       scf.if
// CHECK-NEXT:    memref.store
// CHECK:       gpu.barrier
// CHECK:       memref.load
// CHECK-NOT: scf.parallel
func.func @between(%x: f32, %o: memref<4x32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %cell = memref.alloca() : memref<f32>
    memref.store %x, %cell[] : memref<f32>
    scf.parallel (%j) = (%c0) to (%c32) step (%c1) {
      %v = memref.load %cell[] : memref<f32>
      memref.store %v, %o[%i, %j] : memref<4x32xf32>
    } {mapping = [#thread]}
  } {mapping = [#block]}
  return
}
