//===- AssignSwizzles.h - The layout of shared buffers --------------------===//

#ifndef LANEFLOW_SHAREDLAYOUT_ASSIGNSWIZZLES_H
#define LANEFLOW_SHAREDLAYOUT_ASSIGNSWIZZLES_H

#include "laneflow/Rewrite/Inference.h"
#include "laneflow/Target/Chip.h"

namespace mlir::laneflow {
/// Chooses a swizzle for each buffer in shared memory that a copy fills or
/// empties, writes it on the buffer and on its copies, and re-indexes loads and
/// stores to match. The copies have to be lowered afterwards. Buffers that no
/// copy touches are laid out by their author, and stay as they are. A second
/// run keeps what the first chose.
LogicalResult assignSwizzles(Operation *root, const Chip &chip,
                             const InferenceOptions &options = {});
} // namespace mlir::laneflow

#endif // LANEFLOW_SHAREDLAYOUT_ASSIGNSWIZZLES_H
