//===- Expansions.h - Ops that some back end lacks, as plainer ones -*- C++
//-*-===//

#ifndef LANEFLOW_LIB_LOWERING_EXPANSIONS_H
#define LANEFLOW_LIB_LOWERING_EXPANSIONS_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Turns masked vector accesses into one guarded access for each element, as no
/// GPU has them. Transfers must be of rank 1 by now.
void expandMaskedAccesses(Operation *root);

/// Expands float classification, integer powers and a fused multiply-add of
/// bf16.
void expandMath(Operation *root);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_EXPANSIONS_H
