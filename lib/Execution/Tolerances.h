//===- Tolerances.h - How far each output may be off ----------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_TOLERANCES_H
#define LANEFLOW_LIB_EXECUTION_TOLERANCES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::laneflow {

/// For each argument and then each result, the relative tolerance of the
/// coarsest rounding that can reach it.
SmallVector<double> deriveTolerances(func::FuncOp entry, bool allowTF32);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_TOLERANCES_H
