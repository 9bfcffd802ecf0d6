//===- Extents.h - The bytes that a memref spans --------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_EXTENTS_H
#define LANEFLOW_LIB_LOWERING_THREADS_EXTENTS_H

#include "laneflow/Rewrite/IndexBuilder.h"

namespace mlir::laneflow {

/// The distance in memory between neighbouring elements of this type.
int64_t getElementBytes(Operation *scope, Type element);

/// Whether `value` is a ranked, strided memref.
bool hasExtent(Value value);

struct Extent {
  /// Computes the extent of a value that has one.
  Extent(IndexBuilder &b, Value memref);
  /// That of one element.
  Extent(IndexBuilder &b, Value memref, ValueRange indices);

  /// The base pointer, and the bytes from there to the lowest element and past
  /// the highest. They are equal if there is no element.
  Index base, begin, end;
};

/// Emits a test of whether the extents of any of these pairs meet.
Value testOverlap(IndexBuilder &b, ArrayRef<std::pair<Value, Value>> pairs);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_EXTENTS_H
