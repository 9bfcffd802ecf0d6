// DEFINE: %{check} = not laneflow check %s --target sm_90 --entry
gpu.module @m {
  // RUN: %{check} overrun --grid 1,1,1 2>&1 | FileCheck %s --check-prefix=BOUNDS
  gpu.func @overrun(%a: memref<31xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %x = gpu.thread_id x
    %one = arith.constant 1.0 : f32
    // BOUNDS: faults.mlir:[[#@LINE+1]]:5: error: out-of-bounds write of 4 bytes at offset 124 of a global buffer of 124 bytes, in thread (31, 0, 0)
    memref.store %one, %a[%x] : memref<31xf32>
    gpu.return
  }

  // RUN: %{check} divergent --grid 1,1,1 2>&1 | FileCheck %s --check-prefix=DIVERGENT
  gpu.func @divergent() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %x = gpu.thread_id x
    %c40 = arith.constant 40 : index
    %low = arith.cmpi ult, %x, %c40 : index
    scf.if %low {
      // DIVERGENT: faults.mlir:[[#@LINE+1]]:7: error: only 40 of 64 threads reach this barrier
      gpu.barrier
    }
    gpu.return
  }

  // RUN: laneflow check %s --target sm_90 --entry racy --grid 1,1,1
  // RUN: %{check} racy --grid 2,1,1 2>&1 | FileCheck %s --check-prefix=RACE
  // RUN: %{check} racy --grid 1,65536,1 2>&1 | FileCheck %s --check-prefix=LAUNCH
  // LAUNCH: error: illegal launch of @racy on sm_90 {{.*}}: grid size y must be 1 to 65535
  gpu.func @racy(%a: memref<32xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %x = gpu.thread_id x
    // RACE: faults.mlir:[[#@LINE+1]]:10: error: race in global memory: this read at offset 0 is not ordered after another block's write
    %v = memref.load %a[%x] : memref<32xf32>
    %w = arith.negf %v : f32
    memref.store %w, %a[%x] : memref<32xf32>
    gpu.return
  }

  // RUN: %{check} endless --grid 1,1,1 --timeout 0.3 2>&1 | FileCheck %s --check-prefix=ENDLESS
  // ENDLESS: faults.mlir:[[#@LINE+1]]:3: error: a block of this kernel did not finish
  gpu.func @endless() kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    cf.br ^again
  ^again:
    cf.br ^again
  }
}
