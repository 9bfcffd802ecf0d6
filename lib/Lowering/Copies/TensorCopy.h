//===- TensorCopy.h - Which copies TMA can do -----------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_COPIES_TENSORCOPY_H
#define LANEFLOW_LIB_LOWERING_COPIES_TENSORCOPY_H

#include "laneflow/Dataflow/Divisibility.h"
#include "laneflow/Dataflow/Uniformity.h"
#include "laneflow/Rewrite/IndexBuilder.h"
#include "laneflow/Target/Chip.h"

namespace mlir::laneflow {
/// A memref as a box inside the one that its subviews were taken from.
struct Window {
  /// Looks through the subviews and casts inside `kernel`.
  Window(Value view, Operation *kernel);

  MemRefType getType() const { return cast<MemRefType>(root.getType()); }
  /// The position of the box in the root, with values looked up by `resolve`.
  SmallVector<Index> getOffsets(IndexBuilder &b,
                                function_ref<Value(Value)> resolve) const;

  Value root;
  /// For each dimension of the root, the terms of its offset and its size.
  SmallVector<SmallVector<OpFoldResult, 2>> offsets;
  SmallVector<OpFoldResult> sizes;
};

/// A copy between global and shared memory, as TMA sees it.
struct TensorCopy {
  TensorCopy(Operation *op, Operation *kernel);

  /// Completes the fields. Returns why TMA cannot do the copy, or nothing.
  std::string prepare(const Chip &chip, Divisibility &divisibility);

  int64_t getBytes() const { return llvm::product_of(shape) * elementBytes; }
  /// The distance between the tiles of a pipeline.
  int64_t getStageBytes() const;
  /// Whether the strides and offset of the global memref are known to suit.
  bool hasStaticLayout() const;

  Operation *op;
  bool isLoad;
  Window global, shared;
  int64_t swizzle = 0, elementBytes = 0;
  /// In the dimensions of the global root: a whole tile, and the part of it
  /// that one instruction moves.
  SmallVector<int64_t> shape, box;
  /// Whether only a test at run time shows that TMA applies.
  bool needsTest = false;
  /// The tensor map, and whether it describes the memref; null for true.
  Value map, isMapValid;
};
} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_COPIES_TENSORCOPY_H
