// C = A * transpose(B), square, with f32 sums.
#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                             affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
!given = memref<{side}x{side}x{factor}>
!made = memref<{side}x{side}x{result}>
!a = vector<{rows}x{depth}x{factor}>
!b = vector<{columns}x{depth}x{factor}>
!sums = vector<{rows}x{columns}xf32>
!c = vector<{rows}x{columns}x{result}>
gpu.module @kernels {
  gpu.func @run(%A: !given, %B: !given, %C: !made) kernel attributes {laneflow.tile_kernel,
      known_block_size = array<i32: {threads}, 1, 1>, known_grid_size = array<i32: {grid}>} {
    %c0 = arith.constant 0 : index
    %side = arith.constant {side} : index
    %depth = arith.constant {depth} : index
    %pad = arith.constant 0.0 : {factor}
    %zero = arith.constant dense<0.0> : !sums
    // Blocks that run together cover a band of rows, whose tiles then stay in L2.
    %x = gpu.block_id x
    %y = gpu.block_id y
    %z = gpu.block_id z
    %m = affine.apply affine_map<(x, z) -> ((z * {band} + x) * {rows})>(%x, %z)
    %n = affine.apply affine_map<(y) -> (y * {columns})>(%y)
    %all = scf.for %k = %c0 to %side step %depth iter_args(%sums = %zero) -> !sums {
      %a = vector.transfer_read %A[%m, %k], %pad {in_bounds = [true, true]} : !given, !a
      %b = vector.transfer_read %B[%n, %k], %pad {in_bounds = [true, true]} : !given, !b
      %next = vector.contract #product %a, %b, %sums : !a, !b into !sums
      scf.yield %next : !sums
    }
    %c = arith.truncf %all : !sums to !c
    vector.transfer_write %c, %C[%m, %n] {in_bounds = [true, true]} : !c, !made
    gpu.return
  }
}
