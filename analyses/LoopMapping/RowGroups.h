//===- RowGroups.h - Several short reductions in one block ----------------===//
//
// A block that reduces one short row has little to load, and stores a single
// element. So a block takes a group of rows: it reduces one after another, and
// then one thread for each row runs what follows the reductions.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_ANALYSES_LOOPMAPPING_ROWGROUPS_H
#define LANEFLOW_ANALYSES_LOOPMAPPING_ROWGROUPS_H

#include "Geometry.h"

namespace mlir::laneflow::loops {

/// As many 32-bit results as fill a sector.
inline constexpr int64_t kRowsPerGroup = 8;

/// Whether the ops of the band's body from `finish` on can run on one thread,
/// with only scalars handed over from the ops before.
bool canGroupRows(const Band &band, Operation *finish);

/// Replaces such a band by a loop over groups on block x, whose rows run
/// through the band's dimensions in `order`, fastest first.
scf::ParallelOp groupRows(RewriterBase &rewriter, const Band &band,
                          const Axis &order, Operation *finish);

} // namespace mlir::laneflow::loops

#endif // LANEFLOW_ANALYSES_LOOPMAPPING_ROWGROUPS_H
