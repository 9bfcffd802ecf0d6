//===- Gathers.h - A gather outside its tensor reads zero -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_GATHERS_H
#define LANEFLOW_LIB_LOWERING_LINALG_GATHERS_H

#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

Value isInside(IndexBuilder &b, ValueRange point, Value tensor);

/// Upstream folds a `tensor.extract` from a generated or uniform tensor to the
/// element, whatever the index. This selects the zero beforehand.
void maskFoldableGathers(ModuleOp module);

/// Puts each gather that was not fused under a test of its index.
void guardGathers(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LINALG_GATHERS_H
