//===- TensorMapParameters.h - Tensor maps by value -----------------------===//
//
// A map in global memory would need a fence in every block that uses it. One in
// a `__grid_constant__` parameter needs none (CUDA C++ Programming Guide,
// "Using TMA to transfer multi-dimensional arrays").
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_NVIDIA_TENSORMAPPARAMETERS_H
#define LANEFLOW_LIB_LOWERING_NVIDIA_TENSORMAPPARAMETERS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// Looks from an operand of a launch back to a map that it passes by value.
struct PassedMap {
  explicit PassedMap(OpOperand &passed);

  /// `passed` itself, if that is anything else.
  OpOperand *map;
  /// The ops between the two.
  SmallVector<Operation *, 3> steps;
};

/// Follows `laneflow-tensor-maps-by-value` in device code of the LLVM dialect:
/// makes each such parameter a `__grid_constant__`, whose address is the map.
void declareGridConstants(Operation *kernels);

/// Follows it in host code of the LLVM dialect: a map that is made only to be
/// passed never goes to device memory.
void encodeTensorMapsInPlace(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_NVIDIA_TENSORMAPPARAMETERS_H
