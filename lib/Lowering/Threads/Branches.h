//===- Branches.h - From scf to blocks, in linear time ----------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_BRANCHES_H
#define LANEFLOW_LIB_LOWERING_THREADS_BRANCHES_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Applies the patterns of `convert-scf-to-cf` to sequential loops and choices,
/// from the last to the first. Upstream starts with the first, and moves and
/// records all that follows each one.
void lowerBranches(Operation *root);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_BRANCHES_H
