// RUN: laneflow-opt %s --laneflow-set-target=chip=sm_80 --laneflow-merge-gpu-modules | FileCheck %s
// RUN: not laneflow-opt %s --laneflow-set-target="chip=pvc vendor=nvidia" 2>&1 | grep "chip 'pvc' cannot run"

// CHECK: laneflow.chip = "sm_80"
module attributes {gpu.container_module} {
  // CHECK:     gpu.module @a [#nvvm.target<{{.*}}chip = "sm_80"
  // CHECK:       gpu.func @k()
  // CHECK:       gpu.func @[[OTHER:k_.*]]()
  // CHECK-NOT: gpu.module
  gpu.module @a { gpu.func @k() kernel { gpu.return } }
  gpu.module @b { gpu.func @k() kernel { gpu.return } }
  // CHECK: gpu.launch_func @a::@[[OTHER]]
  func.func @f(%n: index) {
    gpu.launch_func @b::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}
