//===- Uniformity.h - What the threads of a block agree on ----------------===//

#ifndef LANEFLOW_DATAFLOW_UNIFORMITY_H
#define LANEFLOW_DATAFLOW_UNIFORMITY_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::laneflow {
/// Whether `op` is a `gpu.launch` or a `gpu.func` that is a kernel.
bool isKernel(Operation *op);

/// The kernel around `op`, or null.
Operation *getKernel(Operation *op);

/// Follows thread ids forward through the per-thread code of one kernel.
class Uniformity {
public:
  /// With `alongX`, compares only threads that differ in nothing but x.
  explicit Uniformity(Operation *kernel, bool alongX = false);

  bool varies(Value value) const { return varying.contains(value); }
  /// Whether all threads reach `op` equally often.
  bool isConvergent(Operation *op) const;

private:
  void mark(ValueRange values);
  void pass(OpOperand &use);

  Operation *kernel;
  DenseSet<Value> varying;
  /// Ops whose regions run differently from thread to thread.
  DenseSet<Operation *> divergent;
  SmallVector<Value> worklist;
};
} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_UNIFORMITY_H
