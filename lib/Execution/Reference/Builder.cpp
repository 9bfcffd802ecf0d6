//===- Builder.cpp - Plain loops ------------------------------------------===//

#include "Builder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::reference;

Value LoopBuilder::toValue(OpFoldResult mixed) {
  auto value = dyn_cast<Value>(mixed);
  return value ? value : constant(*getConstantIntValue(mixed));
}

/// Values keep their types until all ops are interpreted, so casts bridge the
/// two.
Value LoopBuilder::retype(Value value, Type type) {
  auto cast = value.getDefiningOp<UnrealizedConversionCastOp>();
  if (cast && cast.getOperandTypes() == TypeRange(type) &&
      isa<MemRefType>(type))
    return cast.getOperand(0);
  return value.getType() == type
             ? value
             : UnrealizedConversionCastOp::create(*this, type, value)
                   .getResult(0);
}

Value LoopBuilder::choose(Value condition, function_ref<Value()> ifTrue,
                          function_ref<Value()> ifFalse) {
  auto arm = [this](function_ref<Value()> body) {
    return [this, body](OpBuilder &, Location) {
      scf::YieldOp::create(*this, body());
    };
  };
  return scf::IfOp::create(*this, condition, arm(ifTrue), arm(ifFalse))
      .getResult(0);
}

void LoopBuilder::when(Value condition, function_ref<void()> body) {
  scf::IfOp::create(*this, condition, [&](OpBuilder &, Location) {
    body();
    scf::YieldOp::create(*this);
  });
}

Point LoopBuilder::carry(ValueRange ends, ValueRange inits,
                         function_ref<Point(const Point &, ValueRange)> body) {
  Point point;
  auto enter = [&](auto &self, ValueRange carried) -> Point {
    if (point.size() == ends.size())
      return body(point, carried);
    if (getConstantIntValue(ends[point.size()]) == 1) {
      point.push_back(constant(0));
      return self(self, carried);
    }
    return scf::ForOp::create(
               *this, constant(0), ends[point.size()], constant(1), carried,
               [&](OpBuilder &, Location, Value index, ValueRange inner) {
                 point.push_back(index);
                 scf::YieldOp::create(*this, self(self, inner));
               })
        .getResults();
  };
  return enter(enter, inits);
}

void LoopBuilder::forEach(ValueRange ends,
                          function_ref<void(const Point &)> body) {
  carry(ends, {}, [&](const Point &point, ValueRange) {
    body(point);
    return Point();
  });
}

void reference::adoptStandIns(FunctionOpInterface function,
                              ArrayRef<Value> passed,
                              function_ref<Type(Type)> getStandIn) {
  auto convert = [&](Type type) {
    return getStandIn(type) ? getStandIn(type) : type;
  };
  for (Value value : passed)
    value.setType(convert(value.getType()));
  function.setType(function.cloneTypeWith(
      llvm::map_to_vector(function.getArgumentTypes(), convert),
      llvm::map_to_vector(function.getResultTypes(), convert)));
  function.walk([&](UnrealizedConversionCastOp cast) {
    for (Value result : cast.getResults())
      result.setType(convert(result.getType()));
  });
  function.walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() == cast.getResultTypes()) {
      cast.replaceAllUsesWith(cast.getInputs());
      cast.erase();
    }
  });
}
