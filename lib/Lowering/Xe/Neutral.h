//===- Neutral.h - XeGPU kernels for another vendor -------------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_XE_NEUTRAL_H
#define LANEFLOW_LIB_LOWERING_XE_NEUTRAL_H

#include "laneflow/Target/Chip.h"

namespace mlir::laneflow::xe {

/// Makes some functions a marked tile kernel. Written layouts and prefetches
/// go, and products become contractions. A block access becomes a transfer if
/// its descriptor comes straight from a memref; other accesses stay.
LogicalResult makeNeutral(ArrayRef<Operation *> functions, const Chip &chip);

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_LIB_LOWERING_XE_NEUTRAL_H
