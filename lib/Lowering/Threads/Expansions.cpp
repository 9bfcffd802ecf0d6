//===- Expansions.cpp - Ops that some back end lacks, as plainer ones -----===//

#include "Expansions.h"
#include "Elements/Word.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;

/// `values` are stored, or else stand where the mask is off. A null mask is
/// always on. Without `offsets`, the elements are neighbours.
template <typename OpT>
static void expandAccess(OpT op, Value mask, Value values, Value offsets = {}) {
  auto type = cast<VectorType>(values.getType());
  auto memref = dyn_cast<MemRefType>(op.getBase().getType());
  if (!memref || memref.getRank() == 0 || type.getRank() != 1 ||
      type.isScalable())
    return;
  IndexBuilder b(op.getLoc(), op);
  ValueRange start = op->getOperands().slice(isa<vector::StoreOp>(op) ? 2 : 1,
                                             memref.getRank());
  SmallVector<Value> loaded;
  for (int64_t number : llvm::seq(type.getNumElements())) {
    auto at = [&](Value vector) -> Value {
      return vector::ExtractOp::create(b, vector, number);
    };
    Index offset = offsets ? Index(getValueOrCreateCastToIndexLike(
                                 b, op.getLoc(), b.getIndexType(), at(offsets)))
                           : b.constant(number);
    SmallVector<Value> indices(start);
    indices.back() = b.value(b.add(indices.back(), offset));
    Value isOn = mask ? at(mask) : Value(),
          value = mask || op->getNumResults() == 0 ? at(values) : Value();
    if (op->getNumResults() == 0)
      b.when(isOn,
             [&] { memref::StoreOp::create(b, value, op.getBase(), indices); });
    else
      llvm::append_range(
          loaded, b.branch(
                      isOn,
                      [&] {
                        return SmallVector<Value>{
                            memref::LoadOp::create(b, op.getBase(), indices)};
                      },
                      [&] { return SmallVector<Value>{value}; }));
  }
  if (op->getNumResults() != 0)
    op->replaceAllUsesWith(vector::FromElementsOp::create(b, type, loaded));
  op.erase();
}

/// Each takes a byte in memory, but LLVM would pack a vector of them.
static bool holdsBooleans(Value memref) {
  return getElementTypeOrSelf(memref).isInteger(1);
}

void laneflow::expandMaskedAccesses(Operation *root) {
  SmallVector<Operation *> transfers;
  root->walk([&](VectorTransferOpInterface transfer) {
    if (transfer.getMask() || transfer.hasOutOfBoundsDim() ||
        holdsBooleans(transfer.getBase()))
      transfers.push_back(transfer);
  });
  if (!transfers.empty()) {
    RewritePatternSet patterns(root->getContext());
    vector::populateVectorMaskMaterializationPatterns(
        patterns, /*force32BitVectorIndices=*/false);
    vector::populateVectorTransferLoweringPatterns(patterns,
                                                   /*maxTransferRank=*/1);
    (void)applyOpPatternsGreedily(
        transfers, std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  }
  root->walk([](Operation *any) {
    llvm::TypeSwitch<Operation *>(any)
        .Case([](vector::LoadOp op) {
          if (holdsBooleans(op.getBase()))
            expandAccess(op, {}, op.getResult());
        })
        .Case([](vector::StoreOp op) {
          if (holdsBooleans(op.getBase()))
            expandAccess(op, {}, op.getValueToStore());
        })
        .Case([](vector::MaskedLoadOp op) {
          expandAccess(op, op.getMask(), op.getPassThru());
        })
        .Case([](vector::MaskedStoreOp op) {
          expandAccess(op, op.getMask(), op.getValueToStore());
        })
        .Case([](vector::GatherOp op) {
          expandAccess(op, op.getMask(), op.getPassThru(), op.getIndices());
        })
        .Case([](vector::ScatterOp op) {
          expandAccess(op, op.getMask(), op.getValueToStore(), op.getIndices());
        });
  });
}

static Value classify(ImplicitLocOpBuilder &b, Operation *op) {
  Value value = op->getOperand(0);
  if (isa<math::IsNaNOp>(op))
    return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
  const llvm::fltSemantics &semantics =
      cast<FloatType>(getElementTypeOrSelf(value)).getFloatSemantics();
  Value size = math::AbsFOp::create(b, value);
  auto compare = [&](arith::CmpFPredicate predicate,
                     const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        b, predicate, size,
        createScalarOrSplatConstant(b, b.getLoc(), value.getType(), bound));
  };
  if (isa<math::IsInfOp>(op))
    return compare(arith::CmpFPredicate::OGT, APFloat::getLargest(semantics));
  Value isFinite =
      compare(arith::CmpFPredicate::OLE, APFloat::getLargest(semantics));
  if (isa<math::IsFiniteOp>(op))
    return isFinite;
  return arith::AndIOp::create(
      b, isFinite,
      compare(arith::CmpFPredicate::OGE,
              APFloat::getSmallestNormalized(semantics)));
}

/// By squaring. To a negative power, only 1 and -1 give more than a fraction.
static Value raise(ImplicitLocOpBuilder &b, Value base, Value exponent) {
  Type type = base.getType();
  if (getElementTypeOrSelf(type).isIndex())
    return Word(b, raise(b, Word::bitsOf(b, base), Word::bitsOf(b, exponent)))
        .as(b.getIndexType());
  unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  auto constant = [&](uint64_t number) {
    return createScalarOrSplatConstant(b, b.getLoc(), type,
                                       APInt(bits, number));
  };
  auto compare = [&](arith::CmpIPredicate predicate, Value lhs,
                     Value rhs) -> Value {
    return arith::CmpIOp::create(b, predicate, lhs, rhs);
  };
  Value zero = constant(0), one = constant(1), power = one, square = base;
  for (unsigned bit : llvm::seq(bits)) {
    Value isSet =
        compare(arith::CmpIPredicate::ne,
                arith::AndIOp::create(
                    b, arith::ShRUIOp::create(b, exponent, constant(bit)), one),
                zero);
    power = arith::SelectOp::create(
        b, isSet, arith::MulIOp::create(b, power, square), power);
    square = arith::MulIOp::create(b, square, square);
  }
  Value isFraction = arith::AndIOp::create(
      b, compare(arith::CmpIPredicate::slt, exponent, zero),
      compare(
          arith::CmpIPredicate::ne,
          arith::MaxSIOp::create(b, base, arith::SubIOp::create(b, zero, base)),
          one));
  return arith::SelectOp::create(b, isFraction, zero, power);
}

/// A float loses the parity of a large exponent, so that is applied apart.
static Value raiseFloat(ImplicitLocOpBuilder &b, math::FPowIOp op) {
  Type element = getElementTypeOrSelf(op.getType());
  Value base = op.getLhs();
  if (element.getIntOrFloatBitWidth() < 32)
    base = arith::ExtFOp::create(b, withElement(op.getType(), b.getF32Type()),
                                 base);
  Word exponent = Word::bitsOf(b, op.getRhs());
  Value size = math::AbsFOp::create(b, base);
  Value power = math::PowFOp::create(
      b, size, arith::SIToFPOp::create(b, base.getType(), Value(exponent)),
      op.getFastmath());
  power = math::CopySignOp::create(
      b, power, arith::SelectOp::create(b, exponent.resize(1), base, size));
  return base == op.getLhs() ? power
                             : arith::TruncFOp::create(b, op.getType(), power);
}

void laneflow::expandMath(Operation *root) {
  using namespace math;
  // Constant exponents become products.
  SmallVector<Operation *> powers;
  root->walk([&](FPowIOp op) {
    if (APInt exponent;
        matchPattern(op.getRhs(), m_ConstantInt(&exponent)) &&
        getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth() >= 32 &&
        exponent.isNonNegative())
      powers.push_back(op);
  });
  if (!powers.empty()) {
    RewritePatternSet patterns(root->getContext());
    populateExpansionPatterns(patterns, {"fpowi"});
    (void)applyOpPatternsGreedily(powers, std::move(patterns),
                                  GreedyRewriteConfig().setStrictness(
                                      GreedyRewriteStrictness::ExistingOps));
  }

  rewriteEach(root, [](ImplicitLocOpBuilder &b, Operation *any) {
    return llvm::TypeSwitch<Operation *, Values>(any)
        .Case<IsNaNOp, IsInfOp, IsFiniteOp, IsNormalOp>(
            [&](Operation *op) { return Values{classify(b, op)}; })
        .Case([&](AbsIOp op) {
          Word word = Word::bitsOf(b, op.getOperand());
          return Values{word.unless(word.isNegative(), word.like(0) - word)
                            .as(getElementTypeOrSelf(op.getType()))};
        })
        .Case([&](IPowIOp op) {
          return Values{raise(b, op.getLhs(), op.getRhs())};
        })
        .Case([&](FPowIOp op) { return Values{raiseFloat(b, op)}; })
        .Case([&](ClampFOp op) {
          Value below = arith::MinimumFOp::create(b, op.getValue(), op.getMax(),
                                                  op.getFastmath());
          return Values{arith::MaximumFOp::create(b, below, op.getMin(),
                                                  op.getFastmath())};
        })
        .Case([&](SincosOp op) {
          return Values{SinOp::create(b, op.getOperand(), op.getFastmath()),
                        CosOp::create(b, op.getOperand(), op.getFastmath())};
        })
        .Default(Values());
  });
}

void laneflow::expandExtrema(Operation *root) {
  using namespace arith;
  rewriteEach(root, [](ImplicitLocOpBuilder &b, Operation *op) -> Values {
    if (!isa<MaximumFOp, MinimumFOp>(op))
      return {};
    bool isMax = isa<MaximumFOp>(op);
    Value x = op->getOperand(0), y = op->getOperand(1);
    auto choose = [&](CmpFPredicate predicate, Value ifTrue,
                      Value ifFalse) -> Value {
      return SelectOp::create(b, CmpFOp::create(b, predicate, x, y), ifTrue,
                              ifFalse);
    };
    // Equal values differ at most in the sign of zero, and the bits of a NaN
    // stay one when more are set.
    Word first = Word::bitsOf(b, x), second = Word::bitsOf(b, y);
    Type type = getElementTypeOrSelf(x);
    Value result =
        choose(isMax ? CmpFPredicate::OGT : CmpFPredicate::OLT, x, y);
    if (isMax)
      result = choose(CmpFPredicate::OEQ, (first & second).as(type), result);
    return {choose(isMax ? CmpFPredicate::UNO : CmpFPredicate::UEQ,
                   (first | second).as(type), result)};
  });
}

/// The real part comes first in memory, so it has the low bits.
void laneflow::expandComplexCasts(Operation *root) {
  rewriteEach(root, [](ImplicitLocOpBuilder &b, Operation *op) -> Values {
    if (!isa<complex::BitcastOp>(op))
      return {};
    Value source = op->getOperand(0);
    Type type = op->getResult(0).getType();
    if (source.getType() == type)
      return {source};
    if (auto pair = dyn_cast<ComplexType>(type)) {
      Word bits = Word::bitsOf(b, source);
      unsigned half = bits.getWidth() / 2;
      Value real = bits.resize(half).as(pair.getElementType());
      return {complex::CreateOp::create(
          b, pair, real,
          (bits >> half).resize(half).as(pair.getElementType()))};
    }
    unsigned width = type.getIntOrFloatBitWidth();
    Word real = Word::bitsOf(b, complex::ReOp::create(b, source)).resize(width);
    Word imaginary =
        Word::bitsOf(b, complex::ImOp::create(b, source)).resize(width);
    return {(real | imaginary << width / 2).as(type)};
  });
}
