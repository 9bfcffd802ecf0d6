//===- NarrowIndices.cpp - Index arithmetic in 32 bits --------------------===//

#include "NarrowIndices.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;
using namespace mlir::laneflow;

void laneflow::narrowIndices(Operation *module) {
  DenseMap<Value, ConstantIntRanges> ranges;
  auto getRange = [&](Value value) {
    auto known = ranges.find(value);
    return known != ranges.end()
               ? known->second
               : ConstantIntRanges::maxRange(
                     ConstantIntRanges::getStorageBitwidth(value.getType()));
  };
  // With the sign bit clear, signed and unsigned ops agree at both widths.
  auto fits = [&](Value value) {
    return value.getType().isIndex() && getRange(value).umax().isIntN(31);
  };
  auto isIndex = [](Type type) { return type.isIndex(); };

  SmallVector<Operation *> narrow;
  module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && fits(loop.getLowerBound()) && fits(loop.getUpperBound())) {
      APInt end = getRange(loop.getUpperBound()).umax();
      ranges.try_emplace(
          loop.getInductionVar(),
          ConstantIntRanges::fromUnsigned(APInt::getZero(64), end));
      if (fits(loop.getStep()) &&
          (end + getRange(loop.getStep()).umax()).isIntN(31))
        narrow.push_back(loop);
    }
    auto rule = dyn_cast<InferIntRangeInterface>(op);
    if (!rule || op->getNumRegions() != 0 ||
        !llvm::all_of(op->getOperandTypes(), isIndex) ||
        !llvm::all_of(op->getResultTypes(), isIndex))
      return;
    SmallVector<IntegerValueRange> operands;
    for (Value operand : op->getOperands())
      operands.emplace_back(getRange(operand));
    rule.inferResultRangesFromOptional(
        operands, [&](Value result, const IntegerValueRange &range) {
          if (!range.isUninitialized())
            ranges.try_emplace(result, range.getValue());
        });
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivUIOp,
            arith::DivSIOp, arith::RemUIOp, arith::RemSIOp, arith::MinSIOp,
            arith::MaxSIOp>(op) &&
        llvm::all_of(op->getOperands(), fits) && fits(op->getResult(0)))
      narrow.push_back(op);
  });

  for (Operation *op : narrow) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    auto loop = dyn_cast<scf::ForOp>(op);
    for (OpOperand &operand : op->getOpOperands().take_front(
             loop ? loop.getNumControlOperands() : op->getNumOperands()))
      operand.set(
          arith::IndexCastUIOp::create(b, b.getI32Type(), operand.get()));
    Value result = loop ? loop.getInductionVar() : op->getResult(0);
    result.setType(b.getI32Type());
    b.setInsertionPointAfterValue(result);
    auto wide = arith::IndexCastUIOp::create(b, b.getIndexType(), result);
    result.replaceAllUsesExcept(wide, wide);
  }
}
