//===- Reference.h - Kernels as their source says -------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
#define LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Rewrites tile code so that one thread per workgroup, or with
/// `perSubgroup` one per subgroup, computes on whole tiles in plain loops.
/// Layouts are ignored.
LogicalResult computeOnWholeTiles(gpu::GPUModuleOp module,
                                  function_ref<bool(Operation *)> isTileCode,
                                  bool perSubgroup);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
