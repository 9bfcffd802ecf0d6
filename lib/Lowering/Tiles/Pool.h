//===- Pool.h - The shared memory of tile code ------------------*- C++ -*-===//
//
// All of it is one pool. What lives for a single op starts at the bottom,
// behind a barrier. The stages of a loop lie above all that its body needs, and
// the kernel's own buffers above those. `laneflow-stage-tiles` writes the
// places as attributes, and `laneflow-distribute-tiles` reads them.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_TILES_POOL_H
#define LANEFLOW_LIB_LOWERING_TILES_POOL_H

#include "laneflow/Dataflow/Buffers.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::laneflow::tile {

/// On each function, the `memref.global` of the pool.
inline constexpr StringLiteral kPoolName = "laneflow.pool";
/// On an op that exchanges elements, the bytes that it may use.
inline constexpr StringLiteral kScratchName = "laneflow.scratch_bytes";
/// On a staged read, its place in the pool. Outside a pipeline, one at place 0
/// is fetched together with those that follow it at other places.
inline constexpr StringLiteral kStagedAtName = "laneflow.staged_at";
/// On a staged read that is fetched for later iterations of the loop directly
/// around it, the bytes from one stage to the next.
inline constexpr StringLiteral kStageBytesName = "laneflow.stage_bytes";

inline constexpr int64_t kPoolAlignment = 128;

/// The buffers that a tile kernel declares in shared memory, placed so that
/// those whose lives do not overlap share space.
class DeclaredBuffers {
public:
  DeclaredBuffers(gpu::GPUFuncOp kernel, BufferAnalysis &buffers);

  /// What they take side by side, and what they take so placed.
  int64_t getSum() const { return sum; }
  int64_t getPeak() const { return peak; }

  /// Replaces each by a view of `pool`, from `offset` on.
  void moveInto(memref::GlobalOp pool, int64_t offset);

private:
  struct Buffer {
    Operation *op;
    int64_t bytes;
    /// The first and the last op of the kernel's block that touch it.
    int64_t first = INT64_MAX, last = -1;
    int64_t offset = 0;
  };

  gpu::GPUFuncOp kernel;
  SmallVector<Buffer> all;
  int64_t sum = 0, peak = 0;
};

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_LIB_LOWERING_TILES_POOL_H
