//===- NarrowFloats.h - Float types that back ends lack -------------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_NARROWFLOATS_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_NARROWFLOATS_H

#include "laneflow/Target/Chip.h"

namespace mlir::laneflow {

/// Replaces tf32 by f32. Whatever computes a tf32 rounds to its 10 fraction
/// bits.
void carryTF32AsF32(Operation *root);

/// Computes in f32, and rounds, what the chip cannot compute in a narrower
/// type. Floats of at most 8 bits become integers. A null chip is the host.
void emulateNarrowFloats(Operation *root, const Chip *chip);

/// Replaces bf16 by i16. Only bitcasts, constants and ops that merely move
/// values may still use it.
void carryBF16AsI16(Operation *root);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_NARROWFLOATS_H
