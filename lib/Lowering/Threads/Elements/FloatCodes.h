//===- FloatCodes.h - Floats to and from the bits of a narrower format ----===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_FLOATCODES_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_FLOATCODES_H

#include "Word.h"

namespace mlir::laneflow {

/// An `arith.extf`, an `arith.truncf` or nothing.
Value resizeFloat(ImplicitLocOpBuilder &b, Value real, Type element);

/// Rounds an f32 or f64 to the bits of `type`, by integer arithmetic. What is
/// too large becomes infinity, or NaN if the type has none, or else its largest
/// value. A type without NaN takes its largest value for that too.
Word encodeFloat(ImplicitLocOpBuilder &b, Value real, FloatType type,
                 arith::RoundingMode mode);

/// The f32 that a float of at most 8 bits, or a bf16, stands for.
Value decodeFloat(ImplicitLocOpBuilder &b, Value narrow);

/// The f16 for an f8E4M3FN or f8E5M2 in the high byte of 16 bits, or two for 32
/// bits. The low bytes may hold anything.
Value widenToHalves(ImplicitLocOpBuilder &b, Word bits, Type narrow);

/// Whether PTX has a `cvt` between f32 and this type, from sm_90 on.
bool hasCvt(Type element);

/// As `encodeFloat` from f32 to nearest even and as `decodeFloat`, with `cvt`.
Word encodeWithCvt(ImplicitLocOpBuilder &b, Value real, FloatType type);
Value decodeWithCvt(ImplicitLocOpBuilder &b, Value narrow);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_FLOATCODES_H
