// Layouts of 32 lanes, of which the second orders subgroups and lanes in
// opposite ways, round-trip and convert in each of the three ways.
// RUN: laneflow-opt %s --laneflow-set-target=chip=sm_80 --laneflow-assign-layouts --laneflow-verify-layouts -o %t
// RUN: laneflow-opt %t --laneflow-assign-layouts | diff %t -
// RUN: FileCheck %s < %t
// RUN: sed 's/{layout_result_0 = #[a-z]*}//' %s | laneflow check - --target sm_80 --lowered %t | FileCheck %s --check-prefix=COUNTS
// CHECK: laneflow.convert_layout {{.*}} to #laneflow.layout<16 subgroups(2, 8, 1) lanes(8, 1, 4), 16 subgroups(2, 8, 2) lanes(4, 2, 1)>
// COUNTS: shared_bytes {{.*}} shuffles

#rows = #laneflow.layout<16 subgroups(4, 4, 1) lanes(2, 1, 16), 16 lanes(16, 1, 1)>
#crossed = #laneflow.layout<16 subgroups(2, 8, 1) lanes(8, 1, 4), 16 subgroups(2, 8, 2) lanes(4, 2, 1)>
#columns = #laneflow.layout<16 subgroups(2, 8, 1) lanes(4, 2, 1), 16 subgroups(2, 8, 2) lanes(8, 1, 4)>
gpu.module @kernels {
  gpu.func @move(%a: memref<256xi32>, %o: memref<256xi32>) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %flat = vector.load %a[%c0] : memref<256xi32>, vector<256xi32>
    %tile = vector.shape_cast %flat : vector<256xi32> to vector<16x16xi32>
    %x = arith.addi %tile, %tile {layout_result_0 = #rows} : vector<16x16xi32>
    %y = arith.addi %x, %x {layout_result_0 = #crossed} : vector<16x16xi32>
    %z = arith.addi %y, %y {layout_result_0 = #columns} : vector<16x16xi32>
    %again = vector.shape_cast %z : vector<16x16xi32> to vector<256xi32>
    vector.store %again, %o[%c0] : memref<256xi32>, vector<256xi32>
    gpu.return
  }
}
