//===- Converted.h - The check that a conversion left nothing behind ------===//

#ifndef LANEFLOW_LIB_LOWERING_CONVERTED_H
#define LANEFLOW_LIB_LOWERING_CONVERTED_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Reports an op under `module` that is neither in the LLVM dialect nor
/// allowed.
LogicalResult checkConverted(Operation *module, StringRef target,
                             function_ref<bool(Operation *)> isAllowed);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_CONVERTED_H
