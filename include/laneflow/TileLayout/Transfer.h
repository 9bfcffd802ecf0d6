//===- Transfer.h - How a tile lies in memory -------------------*- C++ -*-===//

#ifndef LANEFLOW_TILELAYOUT_TRANSFER_H
#define LANEFLOW_TILELAYOUT_TRANSFER_H

#include "laneflow/TileLayout/Layout.h"

#include "mlir/Interfaces/VectorInterfaces.h"

namespace mlir::laneflow::tile {

/// On a transfer that lanes make by plain loads and stores, which any device of
/// the target's API has.
inline constexpr StringLiteral kPlainName = "laneflow.plain";

/// On a transfer whose memory may be a thread's own stack. Each thread then
/// moves the whole tile.
inline constexpr StringLiteral kPerThreadName = "laneflow.per_thread";

bool isPerThread(Operation *op);

/// What the types of a `vector.transfer_read` or `transfer_write` say of its
/// memory. Lists are by the dimensions of the tile.
struct Transfer {
  /// The widest access of one lane on any chip.
  static constexpr int64_t kMaxBytes = 16;

  /// Nothing unless all threads see the same strided memory of scalars.
  static std::optional<Transfer> of(Operation *op);

  /// The dimensions from the outermost in memory to the innermost.
  SmallVector<int64_t, 4> getOrder() const;
  /// The dimension of the tile that each dimension of the mask stands for.
  SmallVector<int64_t, 4> getMaskDims() const;
  /// Whether a read gives other values than zero where there is no memory.
  bool isPadded() const;
  /// The elements that one access of a lane moves, if the start is aligned.
  int64_t getRun(Layout layout) const;
  /// The aligned pieces of `bytes` that one such access of a subgroup touches.
  int64_t countSegments(Layout layout, int64_t bytes) const;

  mutable VectorTransferOpInterface op;
  ArrayRef<int64_t> shape;
  int64_t elementBytes = 0;
  bool writes = false, isShared = false;
  /// Whether there is a mask that is not just a bound for each dimension.
  bool isIrregular = false;
  /// The memref's dimension, size and stride. A broadcast has -1, 1 and 0.
  SmallVector<int64_t, 4> sources, sizes, strides;
  /// The dimension whose stride is 1, or -1.
  int64_t contiguous = -1;
  /// The widest access, in bytes, that the static strides allow.
  int64_t unit = 0;
};

/// The bounds of a mask from `vector.create_mask` or `constant_mask`.
std::optional<SmallVector<OpFoldResult>> getMaskBounds(Value mask);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_TRANSFER_H
