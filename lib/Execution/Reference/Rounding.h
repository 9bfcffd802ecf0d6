//===- Rounding.h - How the reference rounds ------------------------------===//
//
// The reference computes in f64, and passes each result through a hook. Left
// alone, the values are the truth. In further runs each hook adds an error that
// is a few times what rounding to the source's type could make. How far those
// runs move an output is its bound. Unlike interval arithmetic, this stays
// tight in a deep network, and follows errors through comparisons and gathers.
//
// An error depends only on the value and the run, as a real one does. So equal
// values stay equal, and a uniform row errs all one way.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_REFERENCE_ROUNDING_H
#define LANEFLOW_LIB_EXECUTION_REFERENCE_ROUNDING_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringMap.h"
#include <atomic>

namespace mlir::laneflow::reference {

/// What the hooks do in this thread's next call of a reference.
struct Rounding {
  static Rounding &get();

  /// Run 0 rounds nothing, run 1 rounds each op to nearest, and each later one
  /// has errors of its own.
  static constexpr unsigned kTruth = 0, kAsWritten = 1;
  unsigned run = kTruth;
  /// How many values were rounded. Past `budget` they get no more errors, so a
  /// loop that waits for convergence still ends.
  uint64_t count = 0, budget = UINT64_MAX;

  /// Grows after each linalg op, `beatsLeft` times.
  std::atomic<uint64_t> *beats = nullptr;
  uint64_t beatsLeft = 0;
};

enum RoundingFlags : uint8_t {
  /// The op may be off even where its result is representable.
  kApproximate = 1,
  /// The result neither overflows nor underflows.
  kUnbounded = 2
};

/// The hooks, by name. A format is an `APFloatBase::Semantics`.
///
///   round(value, scale, format, flags): the error is in units of the last
///     place of `value`, or of `scale` if that is larger.
///   sum(sum, squares, count, format, termBits, flags): of `count` terms, which
///     are products with so many bits unless that is 0.
///   cast(value, from, to): the operand of an explicit narrowing.
///   undefined(): an element that the source leaves open.
inline constexpr llvm::StringLiteral kRoundHook = "laneflowReferenceRound",
                                     kSumHook = "laneflowReferenceSum",
                                     kCastHook = "laneflowReferenceCast",
                                     kUndefinedHook =
                                         "laneflowReferenceUndefined",
                                     kBeatHook = "laneflowReferenceBeat";
const llvm::StringMap<void *> &getHooks();

/// The distance from `value` to the next number of a format.
double getUlp(double value, const llvm::fltSemantics &format);
/// The nearest number of a format, which may be infinite or NaN.
double roundToNearest(double value, const llvm::fltSemantics &format);

} // namespace mlir::laneflow::reference

#endif // LANEFLOW_LIB_EXECUTION_REFERENCE_ROUNDING_H
