//===- Lookahead.h - Which reads may start before their time --------------===//

#ifndef LANEFLOW_LIB_LOWERING_TILES_LOOKAHEAD_H
#define LANEFLOW_LIB_LOWERING_TILES_LOOKAHEAD_H

#include "Threads/Prediction.h"
#include "laneflow/Dataflow/Buffers.h"

namespace mlir::laneflow::tile {

/// Whether the place of a `vector.transfer_read` is known.
bool isPredictable(Operation *read, Prediction &prediction);

/// Why a read cannot be fetched for later iterations of the loop directly
/// around it; empty if it can.
std::string checkRunningAhead(Operation *read, BufferAnalysis &buffers);

/// Why such reads of one loop cannot be fetched from the start of the kernel
/// on.
std::string checkStartingEarly(ArrayRef<Operation *> reads,
                               BufferAnalysis &buffers);

/// The scalars that say how often an `scf.for` or `scf.if` runs its body.
ValueRange getControls(Operation *op);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_LIB_LOWERING_TILES_LOOKAHEAD_H
