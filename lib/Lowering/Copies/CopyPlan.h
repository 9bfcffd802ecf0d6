//===- CopyPlan.h - What becomes of each copy in a kernel -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_COPIES_COPYPLAN_H
#define LANEFLOW_LIB_LOWERING_COPIES_COPYPLAN_H

#include "TensorCopy.h"
#include "laneflow/Dataflow/Buffers.h"

namespace mlir::laneflow {

/// How the loads of a group run ahead of the loop around them.
struct Pipeline {
  int64_t stages = 1;
  /// The earlier iterations whose wgmma may still be reading their stages. As
  /// many stages cannot be refilled yet.
  int64_t lag = 0;
  /// Parameters of which the loads read one and the loop writes the other.
  /// Nothing runs ahead in a launch in which a pair overlaps.
  SmallVector<std::pair<Value, Value>> hazards;
};

/// One copy, or neighbouring loads that share an mbarrier.
struct CopyGroup {
  enum class Kind : uint8_t { Tma, Shared, PerThread, PerThreadToOneTarget };

  SmallVector<TensorCopy, 1> copies;
  Kind kind = Kind::Tma;
  /// Why it is no TMA copy, or why a load in a loop has one stage.
  std::string why;
  /// Why it has several.
  StringRef whyStages;
  Pipeline pipeline;
};

struct CopyPlan {
  Operation *kernel;
  /// Those of a `gpu.func`.
  ArrayRef<Operation *> launches;
  /// In program order.
  std::vector<CopyGroup> groups;
};

SmallVector<Operation *> findCopies(Operation *root);

/// Only reads the IR. `stages` is 0 to have them chosen.
CopyPlan planCopies(Operation *kernel, const Chip &chip, int64_t stages,
                    BufferAnalysis &buffers);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_COPIES_COPYPLAN_H
