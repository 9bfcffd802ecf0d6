//===- Bounds.h - How far each element of an output may be off ------------===//

#ifndef LANEFLOW_LIB_EXECUTION_BOUNDS_H
#define LANEFLOW_LIB_EXECUTION_BOUNDS_H

#include "laneflow/Execution/Array.h"

namespace mlir::laneflow {

/// The true values of one output, and the range that rounding could move each
/// in. The range grows with each run of the reference that it is shown.
class Bounds {
public:
  /// `type` is that of the source's numbers. `looseness` is a further relative
  /// error, for arithmetic that the runs do not perturb.
  Bounds(const Array &truth, Type type, double looseness);

  void widen(const Array &sample);

  /// What is wrong with `actual`, in words; empty if nothing is.
  std::string findMismatch(const Twine &name, const Array &actual) const;

  /// From 0 to 1, how well the true values could show a fault. NaN does not,
  /// and infinities or nothing but zeros hardly do.
  double getWorth() const;
  bool isAllNaN() const;
  bool isAllInfinite() const;
  /// Whether nearly every element could be zero or twice itself.
  bool isLostInRounding() const;

private:
  enum Seen : uint8_t { kNaN = 1, kPlus = 2, kMinus = 4, kFinite = 8 };
  static Seen classify(double value);

  double getBound(size_t position) const;
  bool allows(size_t position, double value) const;

  SmallVector<int64_t> shape;
  /// Null for integers, which lie in `whole` too.
  const llvm::fltSemantics *format = nullptr;
  std::vector<double> truth;
  std::vector<int64_t> whole;
  /// For each number, its greatest finite error, and the kinds that it has had.
  std::vector<double> errors;
  std::vector<uint8_t> seen;
  double looseness, typical = 0;
  /// Whether any run has moved any element.
  bool isInexact = false;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_BOUNDS_H
