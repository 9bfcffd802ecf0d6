//===- NarrowIndices.h - Index arithmetic in 32 bits ----------------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_NARROWINDICES_H
#define LANEFLOW_LIB_LOWERING_THREADS_NARROWINDICES_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {
/// Computes on indices in 32 bits wherever operands and result provably fit.
/// GPUs take several instructions for a 64-bit product, and a call for a
/// division.
void narrowIndices(Operation *module);
} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_NARROWINDICES_H
