//===- Distributions.h - Making up layouts from shapes --------------------===//

#ifndef LANEFLOW_XELAYOUT_DISTRIBUTIONS_H
#define LANEFLOW_XELAYOUT_DISTRIBUTIONS_H

#include "laneflow/XeLayout/Layout.h"

namespace mlir::laneflow::xe {

/// Deals lanes out from the last dimension backwards, as many as divide each
/// subgroup's share, or with `withinInst` each instruction's.
void spreadLanes(MutableArrayRef<Dim> dims, bool withinInst);

/// The ways to cut a tile into one piece per subgroup that keep the most
/// subgroups busy. A piece is a whole number of `atom`s in each dimension.
/// Each result is one split per dimension.
SmallVector<SmallVector<Split, 4>> cutAmongSubgroups(ArrayRef<int64_t> shape,
                                                     ArrayRef<int64_t> atom,
                                                     int subgroups);

/// The layouts that suit row-major memory: lanes side by side along the last
/// dimension, in pairs for bytes. Subgroups do not split the dimensions in
/// `whole`.
SmallVector<Layout> getNaturalLayouts(MLIRContext *context,
                                      ArrayRef<int64_t> shape, int elementBits,
                                      int subgroups,
                                      ArrayRef<int64_t> whole = {});

/// Splits dimension `number` among ids that no dimension tells apart yet, out
/// of `total`, in multiples of `atom` elements.
void useSpareIds(MutableArrayRef<Dim> dims, int64_t number, Level level,
                 int32_t total, int32_t atom);

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_XELAYOUT_DISTRIBUTIONS_H
