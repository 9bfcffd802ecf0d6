//===- Reference.h - Programs as their source says ------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
#define LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow::reference {

/// What the lowered code may lose beyond the rounding of each op.
struct Precision {
  bool allowsTF32 = false, hasShortFp8Sums = false;
};

/// Rewrites tensors and linalg as plain loops in f64. `entry` then takes a
/// memref for each tensor, and returns memrefs of f64 that its caller frees.
LogicalResult computeOnWholeTensors(func::FuncOp entry,
                                    const Precision &precision);

/// Rewrites tile code so that one thread per workgroup, or with
/// `perSubgroup` one per subgroup, computes on whole tiles in plain loops.
/// Layouts are ignored.
LogicalResult computeOnWholeTiles(gpu::GPUModuleOp module,
                                  function_ref<bool(Operation *)> isTileCode,
                                  bool perSubgroup, Precision precision);

/// Passes the result of each other scalar op through the hooks of Rounding.h.
/// Returns the relative error to allow for the arithmetic that it cannot reach:
/// that on one thread's vectors, and that among threads.
double perturbArithmetic(ModuleOp module, const Precision &precision);

} // namespace mlir::laneflow::reference

#endif // LANEFLOW_LIB_EXECUTION_REFERENCE_REFERENCE_H
