//===- Ptx.h - From the LLVM dialect to PTX ---------------------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_NVIDIA_PTX_H
#define LANEFLOW_LIB_LOWERING_NVIDIA_PTX_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::laneflow {

/// As the target's `serializeToObject`, with the passes of LLVM that suit the
/// code.
std::optional<SmallVector<char, 0>> emitPtx(gpu::GPUModuleOp module,
                                            NVVM::NVVMTargetAttr target,
                                            const gpu::TargetOptions &options);

/// Raises the module's version of PTX to a feature such as "+ptx84".
void requirePtx(gpu::GPUModuleOp module, StringRef version);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_NVIDIA_PTX_H
