//===- SpirVSteps.h - Steps from LLVM IR to SPIR-V ------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_XE_SPIRVSTEPS_H
#define LANEFLOW_LIB_LOWERING_XE_SPIRVSTEPS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace mlir::laneflow {

/// Leaves only exchanges and updates of 32 and 64 bits, as OpenCL has no other
/// atomics.
void widenAtomics(llvm::Function &function);

/// Asks for correctly rounded quotients and roots of f32, where the flags of an
/// instruction allow nothing less.
void requestPrecision(llvm::Function &function);

/// Asks for 256 registers in each kernel that may need them and whose workgroup
/// can have them. `subgroups` is for kernels that state no block size.
void requestRegisters(llvm::Module &module,
                      const llvm::StringMap<int64_t> &subgroups);

/// Runs LLVM's SPIR-V back end.
llvm::Expected<std::string> runBackEnd(llvm::Module &module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_XE_SPIRVSTEPS_H
