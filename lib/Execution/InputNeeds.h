//===- InputNeeds.h - What each parameter is used for ---------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_INPUTNEEDS_H
#define LANEFLOW_LIB_EXECUTION_INPUTNEEDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::laneflow {

/// A guess from the parameter's uses. A wrong one only costs `check` another
/// try.
struct InputNeed {
  /// It is, more or less, the operand of a root or a logarithm.
  bool isPositive = false;
  /// If it holds the weights of a product, the terms of each sum.
  int64_t fanIn = 0;
  /// Integers that may become an index, or be compared with one.
  bool isIndex = false;
  /// If they index or offset arrays directly, the least value that is too high.
  std::optional<int64_t> limit;
  /// The constants that it is compared with, or clamped to.
  SmallVector<double> thresholds;
};

/// `dynamicSize` stands for the sizes that are not known.
SmallVector<InputNeed> findInputNeeds(ModuleOp module, FunctionType type,
                                      int64_t dynamicSize);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_INPUTNEEDS_H
