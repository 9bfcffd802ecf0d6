//===- Entry.h - The function that a run calls ----------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_ENTRY_H
#define LANEFLOW_LIB_EXECUTION_ENTRY_H

#include "laneflow/Execution/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::laneflow {

/// Finds the entry. For one on the device, adds a host function that launches
/// it.
FailureOr<func::FuncOp> prepareEntry(ModuleOp module,
                                     const ExecutionOptions &options);

/// The C name of the function that `addAdapter` adds.
inline constexpr StringLiteral kAdapterName = "_mlir_ciface_laneflow.main";

/// Adds a function that calls `entry` and takes only memrefs: one per
/// parameter, of rank 0 for a scalar, and then one of rank 0 to receive each
/// result. It first gives the globals their initial values.
void addAdapter(func::FuncOp entry);

/// Makes host code add to `counter` the bytes of arrays that it touches.
void countHostBytes(ModuleOp module, int64_t *counter);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_ENTRY_H
