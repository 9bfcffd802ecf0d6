//===- Expansions.cpp - Ops that some back end lacks, as plainer ones -----===//

#include "Expansions.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;

/// `values` are stored, or else stand where the mask is off. Without `offsets`,
/// the elements are neighbours.
template <typename OpT>
static void expandAccess(OpT op, Value values, Value offsets = {}) {
  auto type = cast<VectorType>(values.getType());
  auto memref = dyn_cast<MemRefType>(op.getBase().getType());
  if (!memref || memref.getRank() == 0 || type.getRank() != 1 ||
      type.isScalable())
    return;
  IndexBuilder b(op.getLoc(), op);
  ValueRange start = op->getOperands().slice(1, memref.getRank());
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
    Value mask = at(op.getMask()), value = at(values);
    if (op->getNumResults() == 0)
      b.when(mask,
             [&] { memref::StoreOp::create(b, value, op.getBase(), indices); });
    else
      llvm::append_range(
          loaded, b.branch(
                      mask,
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

void laneflow::expandMaskedAccesses(Operation *root) {
  SmallVector<Operation *> transfers;
  root->walk([&](VectorTransferOpInterface transfer) {
    if (transfer.getMask() || transfer.hasOutOfBoundsDim())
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
        .Case(
            [](vector::MaskedLoadOp op) { expandAccess(op, op.getPassThru()); })
        .Case([](vector::MaskedStoreOp op) {
          expandAccess(op, op.getValueToStore());
        })
        .Case([](vector::GatherOp op) {
          expandAccess(op, op.getPassThru(), op.getIndices());
        })
        .Case([](vector::ScatterOp op) {
          expandAccess(op, op.getValueToStore(), op.getIndices());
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

static Value fuseAsF32(ImplicitLocOpBuilder &b, Operation *op) {
  Type type = op->getResult(0).getType();
  auto vector = dyn_cast<VectorType>(type);
  Type wide = vector ? vector.clone(b.getF32Type()) : Type(b.getF32Type());
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
        return arith::ExtFOp::create(b, wide, operand);
      });
  return arith::TruncFOp::create(
      b, type, math::FmaOp::create(b, operands[0], operands[1], operands[2]));
}

void laneflow::expandMath(Operation *root) {
  root->walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value result;
    if (isa<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp, math::IsNormalOp>(
            op))
      result = classify(b, op);
    else if (isa<math::IPowIOp>(op) &&
             getElementTypeOrSelf(op->getResult(0)).isInteger())
      result = raise(b, op->getOperand(0), op->getOperand(1));
    else if (isa<math::FmaOp, vector::FMAOp>(op) &&
             getElementTypeOrSelf(op->getResult(0)).isBF16())
      result = fuseAsF32(b, op);
    else
      return;
    op->replaceAllUsesWith(ValueRange(result));
    op->erase();
  });
}
