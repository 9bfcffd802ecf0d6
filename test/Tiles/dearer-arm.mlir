// The tile is written three times by rows, and twice by columns in each of two arms. Rows win if only one arm runs.

// RUN: laneflow explain %s --target sm_80 --value %%x | grep -F "lane[8,4]x[1,2]"
// RUN: sed 's/} else {/} scf.if %%which {/' %s | laneflow explain - --target sm_80 --value %%x | grep -F "lane[4,8]x[2,1]"

#columns = affine_map<(i, j) -> (j, i)>
gpu.module @kernels {
  gpu.func @arms(%Y: memref<8x8xf32>, %which: i1, %one: f32) kernel
      attributes {laneflow.tile_kernel, known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %x = scf.execute_region -> vector<8x8xf32> {
      %ones = vector.broadcast %one : f32 to vector<8x8xf32>
      scf.yield %ones : vector<8x8xf32>
    }
    scf.if %which {
      vector.transfer_write %x, %Y[%c0, %c0] {permutation_map = #columns} : vector<8x8xf32>, memref<8x8xf32>
      vector.transfer_write %x, %Y[%c0, %c0] {permutation_map = #columns} : vector<8x8xf32>, memref<8x8xf32>
    } else {
      vector.transfer_write %x, %Y[%c0, %c0] {permutation_map = #columns} : vector<8x8xf32>, memref<8x8xf32>
      vector.transfer_write %x, %Y[%c0, %c0] {permutation_map = #columns} : vector<8x8xf32>, memref<8x8xf32>
    }
    vector.transfer_write %x, %Y[%c0, %c0] : vector<8x8xf32>, memref<8x8xf32>
    vector.transfer_write %x, %Y[%c0, %c0] : vector<8x8xf32>, memref<8x8xf32>
    vector.transfer_write %x, %Y[%c0, %c0] : vector<8x8xf32>, memref<8x8xf32>
    gpu.return
  }
}
