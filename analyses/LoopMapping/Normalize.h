//===- Normalize.h - Other parallel loops as scf.parallel -----------------===//

#ifndef LANEFLOW_ANALYSES_LOOPMAPPING_NORMALIZE_H
#define LANEFLOW_ANALYSES_LOOPMAPPING_NORMALIZE_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow::loops {

/// Whether `normalizeLoops` would change anything.
bool hasOtherParallelLoops(Operation *root);

/// Turns `affine.parallel`, and `scf.forall` on memrefs, into `scf.parallel`
/// outside of kernels. Affine ops inside them are lowered, as they may not
/// depend on the variables of such a loop.
LogicalResult normalizeLoops(Operation *root);

} // namespace mlir::laneflow::loops

#endif // LANEFLOW_ANALYSES_LOOPMAPPING_NORMALIZE_H
