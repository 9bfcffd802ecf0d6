// RUN: not laneflow compile %s --target pvc -o %t.spv 2>&1 | FileCheck %s --check-prefix=INTEL
// RUN: not laneflow compile %s --target sm_90 -o %t.ptx 2>&1 | FileCheck %s --check-prefix=NVIDIA

func.func @f(%x: memref<64xi64>, %y: memref<64xf64>) {
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xi64>
    // INTEL: :[[@LINE+1]]:{{.*}} error: pvc has no 'i128'; compute in i64
    %wide = arith.extsi %v : i64 to i128
    %square = arith.muli %wide, %wide : i128
    // NVIDIA: :[[@LINE+1]]:{{.*}} error: sm_90 has no 'f128'; compute in f64
    %real = arith.sitofp %square : i128 to f128
    %short = arith.truncf %real : f128 to f64
    memref.store %short, %y[%i] : memref<64xf64>
  }
  return
}
