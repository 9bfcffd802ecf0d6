//===- Divisibility.cpp - What an integer is a multiple of ----------------===//

#include "laneflow/Dataflow/Divisibility.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;

/// The search stops this far from where it began, and assumes nothing there.
static constexpr int kMaxDepth = 64;
static constexpr int kMaxZeros = 16;

static int countConstantZeros(int64_t value) {
  return std::min(kMaxZeros, llvm::countr_zero(uint64_t(value)));
}

bool Divisibility::divides(int64_t powerOfTwo, OpFoldResult value) {
  return countZeros(value, 0) >= countConstantZeros(powerOfTwo);
}

int Divisibility::countZeros(AffineExpr expr, AffineMap map,
                             ValueRange operands, int depth) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return countConstantZeros(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return countZeros(operands[dim.getPosition()], depth);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return countZeros(operands[map.getNumDims() + symbol.getPosition()], depth);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int lhs = countZeros(binary.getLHS(), map, operands, depth);
  int rhs = countZeros(binary.getRHS(), map, operands, depth);
  if (expr.getKind() == AffineExprKind::Mul)
    return std::min(kMaxZeros, lhs + rhs);
  if (expr.getKind() == AffineExprKind::Add ||
      expr.getKind() == AffineExprKind::Mod)
    return std::min(lhs, rhs);
  return 0;
}

int Divisibility::countZeros(OpFoldResult mixed, int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(mixed))
    return countConstantZeros(*constant);
  auto value = cast<Value>(mixed);
  if (depth > kMaxDepth)
    return 0;
  // A value that depends on itself reads this zero, which is always true.
  if (auto [entry, isNew] = known.try_emplace(value, 0); !isNew)
    return entry->second;

  auto of = [&](OpFoldResult other) { return countZeros(other, depth + 1); };
  if (const Junction *junction =
          graph && graph->tracks(value) ? graph->getJunction(value) : nullptr) {
    auto function = dyn_cast<FunctionOpInterface>(getOwner(value));
    int zeros = junction->sources.empty() || (function && function.isPublic())
                    ? 0
                    : kMaxZeros;
    for (OpOperand *source : junction->sources) {
      // A counter stays aligned if what is added to it is.
      auto add = source->get().getDefiningOp<arith::AddIOp>();
      bool counts = add && llvm::is_contained(junction->values, add.getLhs());
      zeros = std::min(zeros, of(counts ? add.getRhs() : source->get()));
    }
    return known[value] = zeros;
  }

  int zeros =
      llvm::TypeSwitch<Operation *, int>(getOwner(value))
          .Case([&](arith::MulIOp op) {
            return of(op.getLhs()) + of(op.getRhs());
          })
          .Case<arith::AddIOp, arith::SubIOp, arith::RemUIOp, arith::RemSIOp,
                arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp, arith::MaxUIOp>(
              [&](auto op) {
                return std::min(of(op.getLhs()), of(op.getRhs()));
              })
          .Case<arith::IndexCastOp, arith::IndexCastUIOp>(
              [&](auto op) { return of(op.getIn()); })
          .Case([&](affine::AffineApplyOp op) {
            return countZeros(op.getMap().getResult(0), op.getMap(),
                              op.getMapOperands(), depth + 1);
          })
          .Case([&](LoopLikeOpInterface loop) {
            auto first = loop.getSingleLowerBound(),
                 step = loop.getSingleStep();
            if (loop.getSingleInductionVar() != value || !first || !step)
              return 0;
            return std::min(of(*first), of(*step));
          })
          .Default(0);
  return known[value] = std::min(kMaxZeros, zeros);
}
