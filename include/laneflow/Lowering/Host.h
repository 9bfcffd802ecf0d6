//===- Host.h - Host code that runs on Laneflow's runtime -----------------===//

#ifndef LANEFLOW_LOWERING_HOST_H
#define LANEFLOW_LOWERING_HOST_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::laneflow {

/// Adds a host function `name` with the parameters of a kernel, which launches
/// it with its `known_block_size` on `grid`, or else on its `known_grid_size`.
LogicalResult addLauncher(gpu::GPUFuncOp kernel, StringRef name,
                          ArrayRef<int64_t> grid = {});

/// For each parameter of each function that a library would export, whether a
/// call may write it.
llvm::MapVector<StringAttr, SmallVector<bool>>
findWrittenParameters(ModuleOp module);

/// The memrefs whose elements an op of host code itself reads or writes.
SmallVector<Value, 2> getTouchedArrays(Operation *op);

/// Makes launches take device mirrors of host buffers, and host code take host
/// mirrors of device buffers. Kernels must be outlined but not yet converted,
/// as their code says which buffers they write.
void stageBuffers(ModuleOp module);

/// Takes host code to the LLVM dialect, once its kernels are binaries. Public
/// functions get MLIR's C interface, `_mlir_ciface_<name>`, which checks its
/// descriptors and returns on an error.
LogicalResult convertHostCode(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LOWERING_HOST_H
