//===- HeldResults.h - Results that upstream's bufferization does not see -===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_HELDRESULTS_H
#define LANEFLOW_LIB_LOWERING_LINALG_HELDRESULTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::laneflow {

/// Upstream's bufferization and deallocation each compare every result of a
/// function with every other buffer. While this lives, the function passes its
/// tensors to a stand-in call, and does not return them.
class HeldResults {
public:
  /// Whether the function has enough results for that to pay, and one exit.
  static bool suits(func::FuncOp function);

  /// Nothing may call the function.
  explicit HeldResults(func::FuncOp function);
  HeldResults(const HeldResults &) = delete;
  ~HeldResults();

  /// Between bufferization and deallocation, returns again all but the new
  /// allocations, which need no deallocation.
  void releaseShared();

private:
  func::CallOp getCall();
  /// Returns the held results for which `releases` is true.
  void release(function_ref<bool(Value)> releases);

  func::FuncOp function, sink;
  ArrayAttr attributes;
  /// For each result, whether the call has it.
  BitVector isHeld;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LINALG_HELDRESULTS_H
