//===- StatusWord.h - How a kernel tells the host of a failed assert ------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_STATUSWORD_H
#define LANEFLOW_LIB_LOWERING_HOST_STATUSWORD_H

#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::laneflow {

/// A `memref<i32>` of host code that says that no assert has failed. A kernel
/// lowers it atomically to the number of one that does, counting from 1.
Value createStatusWord(IndexBuilder &host);

/// In a kernel, whether no assert has failed yet.
Value isClear(IndexBuilder &b, Value status);

/// After the launch, fails as the assert that the word names.
void checkStatusWord(IndexBuilder &host, Value status,
                     ArrayRef<cf::AssertOp> asserts);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_STATUSWORD_H
