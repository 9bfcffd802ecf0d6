//===- Converted.h - The check that a conversion left nothing behind ------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_CONVERTED_H
#define LANEFLOW_LIB_LOWERING_THREADS_CONVERTED_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Reports an op under `module` that is neither in the LLVM dialect nor
/// allowed.
LogicalResult checkConverted(Operation *module, StringRef target,
                             function_ref<bool(Operation *)> isAllowed);

inline bool holdsOp(Operation *root, function_ref<bool(Operation *)> matches) {
  auto find = [&](Operation *op) {
    return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(find).wasInterrupted();
}

/// Whether `root` holds an op of the dialect with this name.
inline bool usesDialect(Operation *root, StringRef dialect) {
  return holdsOp(root, [&](Operation *op) {
    return op->getName().getDialectNamespace() == dialect;
  });
}

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_CONVERTED_H
