// Each block stores its rank in its cluster, and its cluster's number.
module attributes {gpu.container_module} {
gpu.module @kernels {
  gpu.func @ranks(%o: memref<8x2xindex>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %block = gpu.block_id x
    %rank = gpu.cluster_block_id x
    %cluster = gpu.cluster_id x
    memref.store %rank, %o[%block, %c0] : memref<8x2xindex>
    memref.store %cluster, %o[%block, %c1] : memref<8x2xindex>
    gpu.return
  }
}
func.func @ranks(%o: memref<8x2xindex>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  gpu.launch_func @kernels::@ranks clusters in (%c2, %c1, %c1) blocks in (%c8, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%o : memref<8x2xindex>)
  return
}
}
