// RUN: laneflow-opt %s --laneflow-set-target=chip=sm_80 --laneflow-prepare-tiles=allow-tf32 | FileCheck %s --implicit-check-not=xegpu

// CHECK-LABEL: gpu.func @neutral
// CHECK-SAME:    laneflow.tile_kernel
// CHECK:         %[[A:.*]] = vector.transfer_read %arg0{{.*}} : memref<32x32xi8>, vector<32x32xi8>
// CHECK:         %[[WIDE:.*]] = arith.extsi %[[A]]
// CHECK:         %[[C:.*]] = vector.contract {{.*}} %[[WIDE]], {{.*}} {laneflow.operand_types = [i8, i8]}
// CHECK:         vector.transfer_write %[[C]], %arg1
#rows = #xegpu.layout<sg_layout = [4, 1], sg_data = [8, 32]>
gpu.module @kernels {
  gpu.func @neutral(%A: memref<32x32xi8>, %C: memref<32x32xi32>) kernel {
    %from = xegpu.create_nd_tdesc %A : memref<32x32xi8> -> !xegpu.tensor_desc<32x32xi8>
    %to = xegpu.create_nd_tdesc %C : memref<32x32xi32> -> !xegpu.tensor_desc<32x32xi32, #rows>
    xegpu.prefetch_nd %from[0, 0] : !xegpu.tensor_desc<32x32xi8>
    %a = xegpu.load_nd %from[0, 0] : !xegpu.tensor_desc<32x32xi8> -> vector<32x32xi8>
    %c = xegpu.dpas %a, %a {layout_cd = #rows} : vector<32x32xi8>, vector<32x32xi8> -> vector<32x32xi32>
    xegpu.store_nd %c, %to[0, 0] : vector<32x32xi32>, !xegpu.tensor_desc<32x32xi32, #rows>
    gpu.return
  }

// CHECK-LABEL: gpu.func @masked
// CHECK:         %[[MASK:.*]] = vector.create_mask
// CHECK-NEXT:    %[[X:.*]] = vector.transfer_read {{.*}}, %[[MASK]] :
// CHECK-NEXT:    vector.contract {{.*}} %[[X]], %[[X]], {{.*}} {laneflow.allow_tf32}
  gpu.func @masked(%X: memref<?xf32>, %n: index, %zero: f32) kernel attributes {laneflow.tile_kernel} {
    %mask = vector.create_mask %n : vector<64xi1>
    %x = vector.mask %mask { vector.transfer_read %X[%n], %zero : memref<?xf32>, vector<64xf32> }
        : vector<64xi1> -> vector<64xf32>
    %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
                            iterator_types = ["reduction"]} %x, %x, %zero : vector<64xf32>, vector<64xf32> into f32
    memref.store %dot, %X[%n] : memref<?xf32>
    gpu.return
  }
}
