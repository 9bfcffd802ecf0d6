//===- Emit.h - The code of collective copies -----------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_COPIES_EMIT_H
#define LANEFLOW_LIB_LOWERING_COPIES_EMIT_H

#include "TensorCopy.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::laneflow {
/// Waits until all threads are past their earlier accesses, unless there are
/// none since the last barrier. `fence` also orders those before TMA and wgmma.
void joinThreads(IndexBuilder &b, bool fence);

/// The threads of the block share the elements, and wait for each other at the
/// end.
void emitSharedCopy(IndexBuilder &b, Operation *copy, const Chip &chip);

/// Each thread that gets here copies every element. `mayOverlap` says that
/// others may be storing the same values at the same time.
void emitWholeCopy(IndexBuilder &b, Operation *copy, bool mayOverlap);

/// A new buffer in shared memory.
Value declareShared(IndexBuilder &b, MemRefType type, int64_t alignment);

/// Makes the tensor map on the host, and hands it to the kernel.
void createTensorMap(TensorCopy &copy, Operation *kernel,
                     ArrayRef<Operation *> launches);

/// The loop around `loads`, if they may run ahead of its other ops; else null.
scf::ForOp getPipelinableLoop(ArrayRef<TensorCopy> loads);

/// Emits neighbouring loads on one mbarrier. More than one stage needs a
/// pipelinable loop.
void emitTmaLoads(MutableArrayRef<TensorCopy> loads, int64_t stages,
                  const Chip &chip);
void emitTmaStore(const TensorCopy &store, const Chip &chip);
} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_COPIES_EMIT_H
