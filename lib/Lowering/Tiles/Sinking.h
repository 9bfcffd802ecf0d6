//===- Sinking.h - Reading operands no earlier than needed ------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_TILES_SINKING_H
#define LANEFLOW_LIB_LOWERING_TILES_SINKING_H

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::laneflow::tile {

/// Moves each read, and what only repacks or converts its values, down to the
/// first of `products` that needs it, but past no write or barrier. The
/// operands of a contraction then never fill the registers all at once. `reads`
/// has those that do not declare their effects.
void sinkReads(Block &block, const DenseSet<Operation *> &reads,
               const DenseSet<Operation *> &products,
               const DenseSet<Operation *> &fences);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_LIB_LOWERING_TILES_SINKING_H
