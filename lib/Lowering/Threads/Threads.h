//===- Threads.h - Code for threads that work together --------------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_THREADS_H
#define LANEFLOW_LIB_LOWERING_THREADS_THREADS_H

#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// On a `gpu.barrier`, limits it to the threads of one subgroup.
inline constexpr StringLiteral kSubgroupBarrierName = "laneflow.subgroup";

/// On a kernel without `known_block_size`, the subgroups that its tiles were
/// distributed to.
inline constexpr StringLiteral kSubgroupCountName = "laneflow.subgroups";

/// On a function whose tiles have been distributed.
inline constexpr StringLiteral kDistributedName = "laneflow.distributed";

/// The signless integer that a scalar is stored as, of a whole number of bytes.
IntegerType getStorageType(Type scalar);
Value toStorage(IndexBuilder &b, Value scalar);
Value fromStorage(IndexBuilder &b, Value bits, Type scalar);

/// The bits of some scalars as a vector of `word`s, and back. Neither makes an
/// op for each scalar if it can move them together.
Value packWords(IndexBuilder &b, ArrayRef<Value> scalars, Type word);
SmallVector<Value> unpackWords(IndexBuilder &b, Value words, Type scalar);

/// The bits of some scalars as one integer, the first lowest, and back. Packing
/// what was unpacked gives the same integer again.
Value packWord(IndexBuilder &b, ArrayRef<Value> scalars);
SmallVector<Value> unpackWord(IndexBuilder &b, Value word, Type scalar);

/// Whether `shuffle` takes this type: any scalar up to 64 bits, or a vector of
/// them.
bool isShuffleable(Type type);
Value shuffle(IndexBuilder &b, Value value, gpu::ShuffleMode mode,
              IndexBuilder::Operand lane, int64_t warpSize);

/// A buffer that the threads of a block share.
Value allocateShared(IndexBuilder &b, ArrayRef<int64_t> shape, Type element);

/// The position of the thread in its block, with x varying fastest.
Index getThreadNumber(IndexBuilder &b);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_THREADS_H
