//===- Schedule.h - Tile sizes and the grid of a fused kernel -------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_SCHEDULE_H
#define LANEFLOW_LIB_LOWERING_LINALG_SCHEDULE_H

#include "Formula.h"
#include "laneflow/Target/Chip.h"

namespace mlir::laneflow::fusion {

struct Schedule {
  /// For each axis, the points of a tile.
  SmallVector<int64_t> tiles;
  /// The axes, with those that run along memory first.
  SmallVector<unsigned> order;
  /// The axes that blocks share out. A block runs through all of each other.
  AxisSet grid;
  int64_t threads;
  /// The rows, columns and depth of a tile of the outermost product, if any.
  SmallVector<int64_t> product;
  /// Whether the types of that product are those of tensor cores.
  bool usesTensorCores = false;

  /// Among how many blocks the loop of each reduction should be shared.
  int64_t parts = 1;
  /// In the kernel that makes those parts, the axis that numbers them.
  std::optional<unsigned> partAxis;

  /// Why the tiles have these sizes, and for a product its time by the model.
  StringRef why;
  double time = 0;

  /// M, N and K of a product, or else the sides that exceed 1.
  SmallVector<int64_t> getShape() const;
  /// The axes of `set`, in `order`.
  SmallVector<unsigned> sort(AxisSet set) const;
  /// The axes that one tile does not cover, and that are not of the grid.
  AxisSet getLooped(const Axes &axes) const;
  /// The tiles along these axes, with guesses for dynamic extents.
  double countTiles(const Axes &axes, AxisSet set) const;
};

struct TileWishes {
  static constexpr unsigned kNumChoices = 4;

  /// Overrides what `Schedule::product` would be.
  ArrayRef<int64_t> product;
  /// 0 for the tile that is estimated to be best, or the place of a runner-up.
  unsigned choice = 0;
};

Schedule chooseSchedule(ArrayRef<const Term *> effects, const Axes &axes,
                        const Chip &chip, const TileWishes &wishes);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_SCHEDULE_H
