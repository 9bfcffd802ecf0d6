//===- NarrowSums.cpp - Sums that are not written as one addition ---------===//

#include "NarrowSums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::laneflow;

using Sums = llvm::SetVector<Value>;

/// Whether the result is one of `sums` plus something that depends on none.
static bool addsTo(Operation *op, const Sums &sums) {
  auto isSum = llvm::map_to_vector(
      op->getOperands(), [&](Value each) { return sums.contains(each); });
  if (isa<arith::SelectOp>(op))
    return isSum[1] && isSum[2];
  return llvm::count(isSum, true) == 1 &&
         (isa<arith::AddFOp>(op) || (isa<arith::SubFOp>(op) && isSum[0]) ||
          (isa<math::FmaOp>(op) && isSum[2]));
}

/// The output and the values that are computed from it, in order. It is empty
/// unless all are partial sums, and only the last is yielded.
static Sums findSums(Block &body, Value output, OpOperand &yielded) {
  Sums sums;
  sums.insert(output);
  for (Operation &op : body.without_terminator())
    if (addsTo(&op, sums))
      sums.insert(op.getResult(0));
  for (Value sum : sums)
    for (OpOperand &use : sum.getUses())
      if (&use != &yielded && (use.getOwner()->getNumResults() != 1 ||
                               !sums.contains(use.getOwner()->getResult(0))))
        return {};
  return sums.back() == yielded.get() ? sums : Sums();
}

void laneflow::isolateNarrowSums(linalg::GenericOp op) {
  Operation *exit = op.getBlock()->getTerminator();
  for (auto [output, yielded] :
       llvm::zip(op.getRegionOutputArgs(), exit->getOpOperands())) {
    auto type = dyn_cast<FloatType>(output.getType());
    if (op.getNumReductionLoops() == 0 || !type || type.getWidth() != 16)
      continue;
    Sums sums = findSums(*op.getBlock(), output, yielded);
    if (sums.size() < 2 ||
        (sums.size() == 2 && sums[1].getDefiningOp<arith::AddFOp>()))
      continue;
    // Begun at -0, which adds nothing, the same ops compute the term.
    ImplicitLocOpBuilder b(sums.back().getLoc(), &op.getBlock()->front());
    output.replaceAllUsesWith(
        arith::ConstantOp::create(b, b.getFloatAttr(type, -0.0)));
    b.setInsertionPoint(exit);
    yielded.set(arith::AddFOp::create(b, output, yielded.get()));
  }
}
