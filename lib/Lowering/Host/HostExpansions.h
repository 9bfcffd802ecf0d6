//===- HostExpansions.h - Host code as ops that LLVM has ------------------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_HOSTEXPANSIONS_H
#define LANEFLOW_LIB_LOWERING_HOST_HOSTEXPANSIONS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::laneflow {

/// Leaves only ops and types that convert to the LLVM dialect directly.
/// `runPasses` runs a pipeline on the module.
LogicalResult
expandHostCode(ModuleOp module,
               function_ref<LogicalResult(OpPassManager &)> runPasses);

void addHostExpansionDialects(DialectRegistry &registry);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_HOSTEXPANSIONS_H
