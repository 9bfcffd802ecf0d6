//===- RowLoops.h - Sequential loops over independent rows ----------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_ROWLOOPS_H
#define LANEFLOW_LIB_LOWERING_LINALG_ROWLOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::laneflow::fusion {

/// Makes an `scf.parallel` of each outermost `scf.for` of scalar code whose
/// iterations write rows of their own, as bufferization leaves of a scan.
void parallelizeRows(ArrayRef<func::FuncOp> functions);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_ROWLOOPS_H
