//===- OddIntegers.h - Integer widths that back ends lack -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ODDINTEGERS_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ODDINTEGERS_H

#include "mlir/IR/Operation.h"

namespace mlir::laneflow {

/// Whether this is an integer of 2 to 63 bits that is stored in more.
bool isOddInteger(Type type);

/// Replaces each integer type of 2 to 63 bits by the one that it is stored as,
/// such as i4 by i8. SPIR-V also has no arithmetic on booleans, and nothing
/// wider than 64 bits to hold an extended result.
void emulateOddIntegers(Operation *root, bool isSpirV);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ODDINTEGERS_H
