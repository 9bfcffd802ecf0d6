//===- Legalize.h - Tensor ops that upstream cannot take further ----------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_LEGALIZE_H
#define LANEFLOW_LIB_LOWERING_LINALG_LEGALIZE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// Rewrites the tensor ops of host code that upstream's passes refuse or get
/// wrong, and turns element-wise ops into linalg. It may run again after other
/// rewrites.
void legalizeTensors(ModuleOp module);

/// Refuses those on other types than floats, which the verifier lets pass.
LogicalResult checkSoftmaxes(ModuleOp module);

/// Upstream's canonicalization of host functions, without the patterns that
/// change values.
void canonicalizeTensors(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LINALG_LEGALIZE_H
