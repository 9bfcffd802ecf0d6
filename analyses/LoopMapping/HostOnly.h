//===- HostOnly.h - What cannot move to the device ------------------------===//

#ifndef LANEFLOW_ANALYSES_LOOPMAPPING_HOSTONLY_H
#define LANEFLOW_ANALYSES_LOOPMAPPING_HOSTONLY_H

#include "laneflow/Dataflow/CallGraph.h"

namespace mlir::laneflow::loops {

/// Tells which code of a part must stay on the host, and which already runs on
/// the device.
class Placement {
public:
  Placement(const CallGraph &calls, ArrayRef<Operation *> units);

  /// An op that keeps the code in `scope` on the host; null if there is none.
  Operation *findObstacle(Operation *scope) const;
  /// Why such an op does, and what to do about it.
  static StringRef explain(Operation *obstacle);

  /// Whether a kernel or another parallel loop runs `op`, here or by a call.
  bool isInsideKernel(Operation *op) const;

private:
  const CallGraph &calls;
  DenseMap<Operation *, Operation *> obstacles;
  DenseSet<Operation *> calledByKernels;
};

} // namespace mlir::laneflow::loops

#endif // LANEFLOW_ANALYSES_LOOPMAPPING_HOSTONLY_H
