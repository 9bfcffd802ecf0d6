//===- Helpers.h - Collective ops, moved into their kernels ---------------===//

#ifndef LANEFLOW_LIB_LOWERING_COPIES_HELPERS_H
#define LANEFLOW_LIB_LOWERING_COPIES_HELPERS_H

#include "laneflow/TileLayout/Workgroups.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// Inlines the helpers that hold an op which `isWanted` accepts into the
/// kernels that call them: only there does it show which threads take part.
/// Recursive helpers and tile code stay as they are.
void inlineHelpers(ModuleOp module, const tile::TileCode &tileCode,
                   function_ref<bool(Operation *)> isWanted);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_COPIES_HELPERS_H
