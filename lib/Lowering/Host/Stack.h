//===- Stack.h - Keeps launches in a loop from growing the stack ----------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_STACK_H
#define LANEFLOW_LIB_LOWERING_HOST_STACK_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// Upstream leaves the arguments of each launch and tensor map on the stack,
/// which a long loop would overflow. This is for host code in the LLVM dialect.
void boundStack(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_STACK_H
