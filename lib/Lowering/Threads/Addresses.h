//===- Addresses.h - Mends upstream's lowering of memrefs -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ADDRESSES_H
#define LANEFLOW_LIB_LOWERING_THREADS_ADDRESSES_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Turns an expansion into several dynamic sizes, on which upstream's
/// `expand-strided-metadata` crashes, into a `reinterpret_cast`.
void expandDynamicReshapes(Operation *root);

/// Whether some memref under `root` has a stride that is or may be negative.
bool mayStepBackward(Operation *root);

/// Upstream marks the arithmetic of an address as free of unsigned overflow,
/// which makes it poison for such a stride. This clears that in the LLVM
/// dialect.
void allowBackwardSteps(Operation *root);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ADDRESSES_H
