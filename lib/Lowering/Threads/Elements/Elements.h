//===- Elements.h - Every op on every element type ------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTS_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTS_H

#include "laneflow/Target/Chip.h"

#include "mlir/Pass/PassManager.h"

namespace mlir::laneflow {

/// Adds passes that leave no op of the complex dialect.
void buildComplexExpansion(OpPassManager &pm);

/// Reports a value whose element type is too wide for the chip.
LogicalResult checkElementTypes(Operation *root, const Chip &chip);

/// Leaves only the atomics, the arithmetic and the element types that the
/// chip's back end gets right. A null chip is the host. Linalg and complex ops
/// must be gone.
void legalizeElements(Operation *root, const Chip *chip);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTS_H
