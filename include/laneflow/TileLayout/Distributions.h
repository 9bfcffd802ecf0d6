//===- Distributions.h - Making up layouts from shapes --------------------===//

#ifndef LANEFLOW_TILELAYOUT_DISTRIBUTIONS_H
#define LANEFLOW_TILELAYOUT_DISTRIBUTIONS_H

#include "laneflow/TileLayout/Layout.h"

namespace mlir::laneflow::tile {

/// The largest divisor of `number` that is at most `limit`.
int32_t getLargestDivisor(int64_t number, int32_t limit);

/// Deals lanes out from the last dimension backwards, as many as divide each
/// subgroup's share, or with `withinInst` each instruction's.
void spreadLanes(MutableArrayRef<Dim> dims, bool withinInst, int32_t lanes);

/// Deals runs of `run` elements of the last dimension to at most `across`
/// lanes, and the other lanes to the dimensions before it.
void spreadRuns(MutableArrayRef<Dim> dims, int32_t run, int32_t across,
                int32_t lanes);

/// Tiles of high rank have many cuts; those that split outer dimensions win.
inline constexpr size_t kMaxCuts = 7;

/// The ways to cut a tile into one piece per subgroup that keep the most
/// subgroups busy. A piece is a whole number of `atom`s in each dimension.
/// Each result is one split per dimension.
SmallVector<SmallVector<Split, 4>> cutAmongSubgroups(ArrayRef<int64_t> shape,
                                                     ArrayRef<int64_t> atom,
                                                     int subgroups,
                                                     size_t limit = kMaxCuts);

/// One layout for each of those cuts, with the lanes that `dims` has. Subgroups
/// do not split the dimensions in `whole`.
SmallVector<Layout> addSubgroups(MLIRContext *context,
                                 MutableArrayRef<Dim> dims, int subgroups,
                                 ArrayRef<int64_t> whole,
                                 size_t limit = kMaxCuts);

/// Splits dimension `number` among ids that no dimension tells apart yet, out
/// of `total`, in multiples of `atom` elements.
void useSpareIds(MutableArrayRef<Dim> dims, int64_t number, Level level,
                 int32_t total, int32_t atom);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_DISTRIBUTIONS_H
