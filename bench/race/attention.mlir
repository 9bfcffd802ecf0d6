// softmax(Q * transpose(K) / sqrt(width)) * V for each head. If it is causal, the last block of keys is masked.
#scores = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                            affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
!heads = memref<{heads}x{length}x{width}xf16>
!tile = vector<128x{width}xf16>
!out = vector<128x{width}xf32>
!scores = vector<128x128xf32>
!rows = vector<128xf32>
!column = vector<128x1xf32>
gpu.module @kernels {
  gpu.func @run(%Q: !heads, %K: !heads, %V: !heads, %O: !heads) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: 256, 1, 1>, known_grid_size = array<i32: {grid}>} {
    %c0 = arith.constant 0 : index
    %c128 = arith.constant 128 : index
    %length = arith.constant {length} : index
    %is_causal = arith.constant {causal}
    %pad = arith.constant 0.0 : f16
    %no_out = arith.constant dense<0.0> : !out
    %no_scores = arith.constant dense<0.0> : !scores
    %no_sums = arith.constant dense<0.0> : !rows
    %lowest = arith.constant dense<0xFF800000> : !rows
    %hidden = arith.constant dense<-1.0e30> : !scores
    %scale = arith.constant dense<{scale}> : !scores
    %block = gpu.block_id x
    %head = gpu.block_id y
    %m = arith.muli %block, %c128 : index
    %next_m = arith.addi %m, %c128 : index
    %end = arith.select %is_causal, %next_m, %length : index
    %q = vector.transfer_read %Q[%head, %m, %c0], %pad {in_bounds = [true, true]} : !heads, !tile
    %last:3 = scf.for %n = %c0 to %end step %c128 iter_args(%out = %no_out, %most = %lowest, %sums = %no_sums)
        -> (!out, !rows, !rows) {
      %k = vector.transfer_read %K[%head, %n, %c0], %pad {in_bounds = [true, true]} : !heads, !tile
      %qk = vector.contract #scores %q, %k, %no_scores : !tile, !tile into !scores
      %scaled = arith.mulf %qk, %scale : !scores
      %is_diagonal = arith.cmpi eq, %n, %m : index
      %is_masked = arith.andi %is_causal, %is_diagonal : i1
      %s = scf.if %is_masked -> !scores {
        %step = vector.step : vector<128xindex>
        %down = vector.shape_cast %step : vector<128xindex> to vector<128x1xindex>
        %queries = vector.broadcast %down : vector<128x1xindex> to vector<128x128xindex>
        %keys = vector.broadcast %step : vector<128xindex> to vector<128x128xindex>
        %seen = arith.cmpi ule, %keys, %queries : vector<128x128xindex>
        %masked = arith.select %seen, %scaled, %hidden : vector<128x128xi1>, !scores
        scf.yield %masked : !scores
      } else {
        scf.yield %scaled : !scores
      }
      %new_most = vector.multi_reduction <maxnumf>, %s, %most [1] : !scores to !rows
      %most_down = vector.shape_cast %new_most : !rows to !column
      %mosts = vector.broadcast %most_down : !column to !scores
      %shifted = arith.subf %s, %mosts : !scores
      %p = math.exp %shifted fastmath<afn> : !scores
      %rise = arith.subf %most, %new_most : !rows
      %decay = math.exp %rise fastmath<afn> : !rows
      %old_sums = arith.mulf %sums, %decay : !rows
      %new_sums = vector.multi_reduction <add>, %p, %old_sums [1] : !scores to !rows
      %weights = arith.truncf %p : !scores to vector<128x128xf16>
      %v = vector.transfer_read %V[%head, %n, %c0], %pad {in_bounds = [true, true]} : !heads, !tile
      %decay_down = vector.shape_cast %decay : !rows to !column
      %decays = vector.broadcast %decay_down : !column to !out
      %old_out = arith.mulf %out, %decays : !out
      %new_out = vector.contract #product %weights, %v, %old_out : vector<128x128xf16>, !tile into !out
      scf.yield %new_out, %new_most, %new_sums : !out, !rows, !rows
    }
    %sums_down = vector.shape_cast %last#2 : !rows to !column
    %totals = vector.broadcast %sums_down : !column to !out
    %exact = arith.divf %last#0, %totals : !out
    %o = arith.truncf %exact : !out to !tile
    vector.transfer_write %o, %O[%head, %m, %c0] {in_bounds = [true, true]} : !tile, !heads
    gpu.return
  }
}
