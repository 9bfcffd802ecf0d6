//===- Word.h - Integer arithmetic, written as expressions ----------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_WORD_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_WORD_H

#include "Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace mlir::laneflow {

/// An unsigned integer, or a vector of them, whose operators emit arith ops.
/// The other operand is a word of the same type, or a number.
class Word {
public:
  Word(ImplicitLocOpBuilder &b, Value value) : b(&b), value(value) {}

  /// The bits of a float, an index or an integer.
  static Word bitsOf(ImplicitLocOpBuilder &b, Value value) {
    Type element = getElementTypeOrSelf(value);
    unsigned bits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
    return {b, Word(b, value).as(b.getIntegerType(bits))};
  }
  /// The same bits as another element type.
  Value as(Type element) const {
    if (element.isIndex() || getElementTypeOrSelf(value).isIndex())
      return cast<arith::IndexCastOp>(element);
    return cast<arith::BitcastOp>(element);
  }
  operator Value() const { return value; }

  unsigned getWidth() const {
    return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  }
  Word resize(unsigned bits, bool isSigned = false) const {
    Type element = b->getIntegerType(bits);
    return {*b, bits < getWidth() ? cast<arith::TruncIOp>(element)
                : isSigned        ? cast<arith::ExtSIOp>(element)
                                  : cast<arith::ExtUIOp>(element)};
  }

  /// A word of this type.
  Word like(uint64_t number) const {
    return {*b, createScalarOrSplatConstant(
                    *b, b->getLoc(), value.getType(),
                    APInt(64, number).zextOrTrunc(getWidth()))};
  }
  Word like(Word word) const { return word; }

  template <typename OpT, typename T, typename... Predicate>
  Word apply(T other, Predicate... predicate) const {
    return {*b, b->createOrFold<OpT>(predicate..., value, like(other).value)};
  }

#define LANEFLOW_OPERATOR(name, OpT, ...)                                      \
  template <typename T>                                                        \
  Word name(T other) const {                                                   \
    return apply<arith::OpT>(__VA_ARGS__);                                     \
  }
  LANEFLOW_OPERATOR(operator+, AddIOp, other)
  LANEFLOW_OPERATOR(operator-, SubIOp, other)
  LANEFLOW_OPERATOR(operator*, MulIOp, other)
  LANEFLOW_OPERATOR(operator&, AndIOp, other)
  LANEFLOW_OPERATOR(operator|, OrIOp, other)
  LANEFLOW_OPERATOR(operator<<, ShLIOp, other)
  LANEFLOW_OPERATOR(operator>>, ShRUIOp, other)
  LANEFLOW_OPERATOR(shiftSigned, ShRSIOp, other)
  LANEFLOW_OPERATOR(min, MinUIOp, other)
  LANEFLOW_OPERATOR(max, MaxUIOp, other)
  LANEFLOW_OPERATOR(operator==, CmpIOp, other, arith::CmpIPredicate::eq)
  LANEFLOW_OPERATOR(operator!=, CmpIOp, other, arith::CmpIPredicate::ne)
  LANEFLOW_OPERATOR(operator<, CmpIOp, other, arith::CmpIPredicate::ult)
  LANEFLOW_OPERATOR(operator>, CmpIOp, other, arith::CmpIPredicate::ugt)
#undef LANEFLOW_OPERATOR

  Word isNegative() const {
    return apply<arith::CmpIOp>(0, arith::CmpIPredicate::slt);
  }
  /// This word, but `other` where the condition holds.
  template <typename T>
  Word unless(Word condition, T other) const {
    return {*b, b->createOrFold<arith::SelectOp>(condition.value,
                                                 like(other).value, value)};
  }

private:
  template <typename OpT>
  Value cast(Type element) const {
    Type type = withElement(value.getType(), element);
    return type == value.getType() ? value : OpT::create(*b, type, value);
  }

  ImplicitLocOpBuilder *b;
  Value value;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_WORD_H
