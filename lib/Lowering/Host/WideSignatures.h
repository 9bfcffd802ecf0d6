//===- WideSignatures.h - Functions of very many values -------------------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_WIDESIGNATURES_H
#define LANEFLOW_LIB_LOWERING_HOST_WIDESIGNATURES_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// LLVM's back end takes time for a call that is quadratic in its values. So a
/// function with many takes them as the C interface does: the address of each
/// descriptor, after that of a struct for its results. Returns the bytes of
/// that struct, for each function that now has one.
DenseMap<Operation *, int64_t> passThroughMemory(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_WIDESIGNATURES_H
