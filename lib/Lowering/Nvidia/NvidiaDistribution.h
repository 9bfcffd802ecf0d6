//===- NvidiaDistribution.h - Tiles as the code of a warp -------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_NVIDIA_NVIDIADISTRIBUTION_H
#define LANEFLOW_LIB_LOWERING_NVIDIA_NVIDIADISTRIBUTION_H

#include "StagedTile.h"
#include "Xe/XeDistribution.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::laneflow::nvidia {

/// It takes from its base what XeGPU's descriptors, gathers and atomics mean.
class NvidiaDistribution : public xe::XeDistribution {
public:
  using XeDistribution::XeDistribution;

private:
  using Locator = function_ref<Index(Position)>;
  using Resolver = function_ref<Value(Value)>;

  // NvidiaDistribution.cpp
  Registers read(const Transfer &transfer, Layout layout) override;
  void write(const Transfer &transfer, Layout layout,
             ArrayRef<Value> values) override;
  Registers readStaged(const Transfer &transfer, Index stage);
  Registers readMatrices(const Transfer &transfer, Layout layout,
                         MatrixLoad load, Locator locate);

  // Fetches.cpp
  /// Copies the tiles of some reads to their places, `stage` bytes further on.
  void fetch(ArrayRef<Transfer> transfers, Index stage, Resolver resolve);
  void copyPieces(const Transfer &transfer, const Surface &surface, int64_t run,
                  Locator locate);
  void copyElements(const Transfer &transfer, const Surface &surface,
                    Locator locate);
  void waitForPool();
  void fetchGroup(Operation *first);
  Index startPipeline(scf::ForOp loop);

  // Mma.cpp
  LogicalResult multiply(Product &product) override;

  /// What was read together with an earlier op.
  DenseMap<Operation *, Registers> fetched;
  /// For each loop, the bytes from its first stage to that of this iteration.
  DenseMap<Operation *, Index> stages;
};

} // namespace mlir::laneflow::nvidia

#endif // LANEFLOW_LIB_LOWERING_NVIDIA_NVIDIADISTRIBUTION_H
