//===- Stages.h - Upstream's passes on thread code --------------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_STAGES_H
#define LANEFLOW_LIB_LOWERING_THREADS_STAGES_H

#include "laneflow/Target/Chip.h"

#include "mlir/Pass/PassManager.h"

namespace mlir::laneflow {

/// Most passes go through the whole module twice even if they find nothing to
/// do, so a step runs only on a module with an op that it is for.
struct Step {
  /// Null if it always runs.
  bool (*isFor)(Operation *op);
  void (*add)(OpPassManager &pm);
};
using Stage = ArrayRef<Step>;

/// Leaves only arith, math, memref, vector, gpu and target ops in scf.
Stage getSimplification();
/// For XeGPU ops in their per-lane forms.
Stage getLaneLowering();
/// To the LLVM dialect. NVVM ops stay, for the simulator, until the binary is
/// emitted.
Stage getConversion(Vendor vendor);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_STAGES_H
