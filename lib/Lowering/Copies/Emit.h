//===- Emit.h - The code of collective copies -----------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_COPIES_EMIT_H
#define LANEFLOW_LIB_LOWERING_COPIES_EMIT_H

#include "CopyPlan.h"

namespace mlir::laneflow {
/// Waits until all threads are past their earlier accesses, unless there are
/// none since the last barrier.
void joinThreads(IndexBuilder &b);

/// The threads of the block share the elements, and wait for each other at the
/// end.
void emitSharedCopy(IndexBuilder &b, Operation *copy);

/// Each thread that gets here copies every element. `mayOverlap` says that
/// others may be storing the same values at the same time.
void emitWholeCopy(IndexBuilder &b, Operation *copy, bool mayOverlap);

/// A new buffer in shared memory.
Value declareShared(IndexBuilder &b, MemRefType type, int64_t alignment);

/// What the copies of one kernel have in common.
struct CopyCommons {
  /// By tensor and type, each map with its `TensorCopy::isMapValid`.
  DenseMap<std::pair<Value, Type>, std::pair<Value, Value>> maps;
  /// By memory space, the mbarrier and the counter of the loads that all
  /// threads wait for at once.
  DenseMap<Attribute, std::pair<Value, Value>> barriers;
};

/// Makes the tensor map on the host, and hands it to the kernel.
void createTensorMap(TensorCopy &copy, const CopyPlan &plan,
                     CopyCommons &commons);

/// Emits neighbouring loads on one mbarrier. Returns the instructions that
/// refill a stage which no wgmma directly in the loop still reads.
SmallVector<Operation *> emitTmaLoads(ArrayRef<TensorCopy> loads,
                                      const Pipeline &pipeline,
                                      CopyCommons &commons);
void emitTmaStore(const TensorCopy &store);
} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_COPIES_EMIT_H
