//===- Reference.h - Kernels as their source says -------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
#define LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Rewrites XeGPU tile code so that one thread per workgroup, or with
/// `perSubgroup` one per subgroup, computes on whole tiles in plain loops.
/// Layouts are ignored. Code that is written for single lanes stays as it is.
LogicalResult computeOnWholeTiles(gpu::GPUModuleOp module, bool perSubgroup);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
