//===- DynamicSizes.h - Sizes that a function can take --------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_DYNAMICSIZES_H
#define LANEFLOW_LIB_EXECUTION_DYNAMICSIZES_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// A shape for each parameter of the functions of a type. A dynamic size is
/// about `size`, unless their ops fix it. With `differ`, those that no op is
/// known to tie together are not equal, which the function may then refuse.
SmallVector<SmallVector<int64_t>>
chooseShapes(ModuleOp module, FunctionType type, int64_t size, bool differ);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_DYNAMICSIZES_H
