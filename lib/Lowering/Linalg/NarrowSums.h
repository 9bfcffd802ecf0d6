//===- NarrowSums.h - Sums that are not written as one addition -----------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_NARROWSUMS_H
#define LANEFLOW_LIB_LOWERING_LINALG_NARROWSUMS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::laneflow {

/// Where a body takes a narrow float through additions, subtractions, `fma`s
/// and selects, makes it add one term. Only such a sum is made in f32.
void isolateNarrowSums(linalg::GenericOp op);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LINALG_NARROWSUMS_H
