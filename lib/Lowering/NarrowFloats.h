//===- NarrowFloats.h - Float types that back ends lack -------------------===//

#ifndef LANEFLOW_LIB_LOWERING_NARROWFLOATS_H
#define LANEFLOW_LIB_LOWERING_NARROWFLOATS_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Replaces tf32 by f32. Truncating to tf32 rounds to its 10 fraction bits.
void carryTF32AsF32(Operation *root);

/// Replaces bf16 by i16. Only bitcasts, constants and ops that merely move
/// values may still use it.
void carryBF16AsI16(Operation *root);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_NARROWFLOATS_H
