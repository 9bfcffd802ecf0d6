// Quotients and roots of f32 are correctly rounded, unless flags allow less.
// RUN: laneflow compile %s --target sm_90 -o %t.ptx && FileCheck %s --check-prefix=PTX < %t.ptx
// RUN: laneflow compile %s --target pvc -o %t.spv && %spirv-val %t.spv
// RUN: %if pocl %{ %spirv-dis %t.spv | FileCheck %s --check-prefix=SPIRV %}
// RUN: %if ocloc %{ rm -rf %t && mkdir %t && env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=%t %vendor pvc %s && \
// RUN:   cat %t/*.asm | FileCheck %s --check-prefix=XE %}

// PTX: div.rn.f32
// PTX: sqrt.rn.f32
// SPIRV-COUNT-2: FPMaxErrorDecorationINTEL 0.5
// SPIRV-NOT: FPMaxErrorDecorationINTEL
// These begin the sequences that round correctly.
// XE: math.invm
// XE: math.rsqtm
func.func @f(%x: memref<64xf32>, %y: f32) {
  scf.forall (%i) in (64) {
    %v = memref.load %x[%i] : memref<64xf32>
    %quotient = arith.divf %v, %y : f32
    %root = math.sqrt %quotient : f32
    %rough = arith.divf %root, %y fastmath<afn> : f32
    memref.store %rough, %x[%i] : memref<64xf32>
  }
  return
}
