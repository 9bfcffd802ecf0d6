//===- Rule.h - How far an address moves per step -------------------------===//

#ifndef LANEFLOW_LOOPMAPPING_RULE_H
#define LANEFLOW_LOOPMAPPING_RULE_H

#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mlir::laneflow::loops {

struct Stride {
  enum Kind : uint8_t {
    Constant,
    /// The same for every step, but known only at run time.
    Symbolic,
    Unknown
  };
  Kind kind = Constant;
  /// Whether it holds only between the kinks of a `min`, `rem` or the like.
  bool piecewise = false;
  int64_t value = 0;

  static Stride of(int64_t value) { return {Constant, false, value}; }
  static Stride symbolic() { return {Symbolic}; }
  static Stride unknown() { return {Unknown}; }
  /// A constant unless `value` is `ShapedType::kDynamic`.
  static Stride ofStatic(int64_t value);

  bool isExactly(int64_t number) const {
    return kind == Constant && !piecewise && value == number;
  }
  bool isLinear() const { return kind != Unknown && !piecewise; }

  Stride operator+(Stride other) const;
  Stride operator*(Stride other) const;
  /// The most precise stride that allows for both.
  Stride join(Stride other) const;
  auto tie() const { return std::tie(kind, piecewise, value); }
  void print(raw_ostream &os) const;
};

struct Derivative {
  /// Operands that are not listed have no effect.
  SmallVector<std::pair<OpOperand *, Stride>, 4> operands;
  /// The size of the op's memory access, or 0 if this is about its result.
  int64_t accessBytes = 0;
};

/// Gives the range of an integer. Ranges grow while the solver runs, and for a
/// wider one a rule must not give a more precise stride.
using Ranges = function_ref<ConstantIntRanges(Value)>;

/// The derivative of an op that has a rule, by literal constants alone.
Derivative differentiate(Operation *op);
/// The range that a literal constant or the type gives a value.
ConstantIntRanges getLiteralRange(Value value);

/// Adds the stride rules of upstream's ops.
void registerStrideRules(DialectRegistry &registry);

} // namespace mlir::laneflow::loops

#include "laneflow/LoopMapping/Rule.h.inc"

#endif // LANEFLOW_LOOPMAPPING_RULE_H
