// Upstream's own lowering to mma.sync and ldmatrix gives the right values in the simulator. Without the mark, it
// takes the kernel for one warp's.

// DEFINE: %{types} = s/IN/f16/g; s/SUM/f32/g; s/DEPTH/16/g; s/ZERO/0.0/g
// DEFINE: %{check} = sed '%{types}' %s > %t.mlir \
// DEFINE:   && sed 's/laneflow.tile_kernel,//' %t.mlir \
// DEFINE:   | mlir-opt --pass-pipeline='builtin.module(gpu.module(gpu.func(convert-vector-to-gpu{use-nvgpu},cse)))' > %t.theirs.mlir \
// DEFINE:   && not grep vector.contract %t.theirs.mlir \
// DEFINE:   && laneflow check %t.mlir --target sm_80 --lowered %t.theirs.mlir | grep ', mma 1, ldmatrix 2$'
// RUN: %{check}
// REDEFINE: %{types} = s/IN/f16/g; s/SUM/f16/g; s/DEPTH/16/g; s/ZERO/0.0/g
// RUN: %{check}
// REDEFINE: %{types} = s/IN/i8/g; s/SUM/i32/g; s/DEPTH/32/g; s/ZERO/0/g
// RUN: %{check}

gpu.module @kernels {
  gpu.func @product(%A: memref<16xDEPTHxIN>, %B: memref<8xDEPTHxIN>, %C: memref<16x8xSUM>)
      workgroup(%sa: memref<16xDEPTHxIN, #gpu.address_space<workgroup>>,
                %sb: memref<8xDEPTHxIN, #gpu.address_space<workgroup>>) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %pad = arith.constant ZERO : IN
    %none = arith.constant ZERO : SUM
    memref.copy %A, %sa : memref<16xDEPTHxIN> to memref<16xDEPTHxIN, #gpu.address_space<workgroup>>
    memref.copy %B, %sb : memref<8xDEPTHxIN> to memref<8xDEPTHxIN, #gpu.address_space<workgroup>>
    %a = vector.transfer_read %sa[%c0, %c0], %pad {in_bounds = [true, true]}
        : memref<16xDEPTHxIN, #gpu.address_space<workgroup>>, vector<16xDEPTHxIN>
    %b = vector.transfer_read %sb[%c0, %c0], %pad {in_bounds = [true, true]}
        : memref<8xDEPTHxIN, #gpu.address_space<workgroup>>, vector<8xDEPTHxIN>
    %c = vector.transfer_read %C[%c0, %c0], %none {in_bounds = [true, true]} : memref<16x8xSUM>, vector<16x8xSUM>
    %d = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                           affine_map<(m, n, k) -> (m, n)>],
                          iterator_types = ["parallel", "parallel", "reduction"]}
        %a, %b, %c : vector<16xDEPTHxIN>, vector<8xDEPTHxIN> into vector<16x8xSUM>
    vector.transfer_write %d, %C[%c0, %c0] {in_bounds = [true, true]} : vector<16x8xSUM>, memref<16x8xSUM>
    gpu.return
  }
}
