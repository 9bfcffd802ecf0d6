//===- Asserts.h - Asserts in kernels that cannot trap --------------------===//

#ifndef LANEFLOW_LIB_LOWERING_XE_ASSERTS_H
#define LANEFLOW_LIB_LOWERING_XE_ASSERTS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Replaces each assert by a mark that survives the conversion to LLVM. One
/// that `laneflow-report-asserts` has not seen gets a warning.
void markAsserts(gpu::GPUModuleOp module);

/// Makes a thread return at a mark whose condition is false, unless other
/// threads might then wait for it.
void stopAfterFailedAsserts(gpu::GPUModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_XE_ASSERTS_H
