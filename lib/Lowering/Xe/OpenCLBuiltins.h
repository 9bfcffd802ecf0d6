//===- OpenCLBuiltins.h - Calls of OpenCL C built-in functions ------------===//

#ifndef LANEFLOW_LIB_LOWERING_XE_OPENCLBUILTINS_H
#define LANEFLOW_LIB_LOWERING_XE_OPENCLBUILTINS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Replaces the ops that upstream lowers wrongly or not at all for SPIR-V:
/// barriers, which must order global memory too, and math functions that LLVM
/// has no usable intrinsic for.
void callOpenCLBuiltins(gpu::GPUModuleOp module);

/// Corrects what `convert-xevm-to-llvm` emits: it misnames the products of
/// bytes, and puts the buffer of each block access beside it, even in a loop,
/// with less alignment than its loads claim.
void mendXeVMCalls(gpu::GPUModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_XE_OPENCLBUILTINS_H
