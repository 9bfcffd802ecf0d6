//===- HostOps.h - The ops of host code -----------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_HOSTOPS_H
#define LANEFLOW_LIB_LOWERING_LINALG_HOSTOPS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// The ops of this type in host code, outer ones first.
template <typename OpT>
SmallVector<OpT> findOnHost(Operation *root) {
  SmallVector<OpT> found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto typed = dyn_cast<OpT>(op))
      found.push_back(typed);
    return isa<gpu::GPUModuleOp, gpu::LaunchOp>(op) ? WalkResult::skip()
                                                    : WalkResult::advance();
  });
  return found;
}

inline bool takesTensors(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
}

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LINALG_HOSTOPS_H
