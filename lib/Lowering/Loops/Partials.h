//===- Partials.h - Combines what the threads of a block have reduced -*- C++
//-*-===//

#ifndef LANEFLOW_LIB_LOWERING_LOOPS_PARTIALS_H
#define LANEFLOW_LIB_LOWERING_LOOPS_PARTIALS_H

#include "laneflow/Rewrite/IndexBuilder.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::laneflow {

/// What a thread has reduced so far. `valid` says whether it had any iteration,
/// so no combiner needs an identity; null means that it always has.
struct Partial {
  SmallVector<Value> values;
  Value valid;
};

/// A partial as a list of values that a loop can carry, and back.
SmallVector<Value> flatten(IndexBuilder &b, Partial partial);
Partial unflatten(ValueRange values);

Partial combine(IndexBuilder &b, scf::ReduceOp reduce, const Partial &a,
                const Partial &c);

/// Gives every thread of a launch's block the combination of all their
/// partials.
Partial reduceInBlock(IndexBuilder &b, scf::ReduceOp reduce, Partial mine,
                      const Chip &chip, int64_t blockThreads);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_LOOPS_PARTIALS_H
