//===- SpirV.h - LLVM-dialect kernels as SPIR-V ---------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_XE_SPIRV_H
#define LANEFLOW_LIB_LOWERING_XE_SPIRV_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// The words of a SPIR-V module for OpenCL.
FailureOr<std::string> emitSpirV(gpu::GPUModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_XE_SPIRV_H
