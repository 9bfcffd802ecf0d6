//===- Fp8Ops.h - NVVM's conversions of 8-bit floats ----------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_FP8OPS_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_FP8OPS_H

#include "Machine.h"

namespace mlir::laneflow::sim {

/// Null if `op` is no such conversion.
Behaviour getFp8Behaviour(Operation *op);

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_FP8OPS_H
