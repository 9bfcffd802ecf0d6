//===- Translation.h - From a group of ops to a formula -------------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_TRANSLATION_H
#define LANEFLOW_LIB_LOWERING_LINALG_TRANSLATION_H

#include "Formula.h"
#include "Groups.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::laneflow::fusion {

struct Translation {
  /// A store for each output of the group, and a check for each assert.
  Terms effects;
  /// The asserts. The check of the first lowers the status word to 1.
  SmallVector<cf::AssertOp> asserts;
};

/// `getBuffer` gives the memref of a tensor that is read from memory or written
/// to it, and for null the status word.
Translation translate(Group &group, Formula &formula, Sizes &sizes,
                      function_ref<Value(Value)> getBuffer);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_TRANSLATION_H
