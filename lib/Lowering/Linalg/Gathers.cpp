//===- Gathers.cpp - A gather outside its tensor reads zero ---------------===//

#include "Gathers.h"
#include "HostOps.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::laneflow;

Value laneflow::isInside(IndexBuilder &b, ValueRange point, Value tensor) {
  Value all;
  for (auto [index, size] :
       llvm::zip(point, tensor::getMixedSizes(b, b.getLoc(), tensor)))
    all = b.both(all, b.below(index, size));
  return b.materialize(all);
}

static Value getZero(IndexBuilder &b, Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  if (!complex)
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  Value part = getZero(b, complex.getElementType());
  return complex::CreateOp::create(b, type, part, part);
}

/// Whether `holds` is true of one of `starts`, or of what they are computed
/// from through ops that `passes`. Far back, it is taken to be `otherwise`.
static bool reaches(ValueRange starts, function_ref<bool(Value)> holds,
                    function_ref<bool(Operation *)> passes, bool otherwise) {
  constexpr size_t kMostValues = 128;
  llvm::SetVector<Value> seen(starts.begin(), starts.end());
  for (size_t next = 0; next < seen.size(); ++next) {
    if (next == kMostValues)
      return otherwise;
    if (holds(seen[next]))
      return true;
    if (Operation *op = seen[next].getDefiningOp(); op && passes(op))
      seen.insert_range(op->getOperands());
  }
  return false;
}

/// Outside a body, an index that only counts iterations makes no gather.
static bool isGather(tensor::ExtractOp op) {
  if (op->getParentOfType<linalg::LinalgOp>() ||
      op->getParentOfType<tensor::GenerateOp>())
    return !op.getIndices().empty();
  auto isData = [](Value index) {
    auto argument = dyn_cast<BlockArgument>(index);
    if (!argument) {
      Operation *source = index.getDefiningOp();
      return isa<tensor::ExtractOp>(source) || source->getNumRegions() != 0 ||
             !isMemoryEffectFree(source);
    }
    auto loop =
        dyn_cast<LoopLikeOpInterface>(argument.getOwner()->getParentOp());
    return !loop || !llvm::is_contained(loop.getLoopInductionVars().value_or(
                                            SmallVector<Value>()),
                                        index);
  };
  return reaches(
      op.getIndices(), isData,
      [](Operation *each) { return !isa<ShapedDimOpInterface>(each); },
      /*otherwise=*/true);
}

/// Whether its elements come from a parameter or from stored constants.
static bool holdsData(Value table) {
  auto isStored = [](Value each) {
    ElementsAttr constant;
    return isa<TensorType>(each.getType()) &&
           (isa<BlockArgument>(each) ||
            (matchPattern(each, m_Constant(&constant)) && !constant.isSplat()));
  };
  return reaches(
      table, isStored,
      [](Operation *each) {
        return !isa<linalg::FillOp, tensor::EmptyOp, tensor::GenerateOp,
                    tensor::SplatOp>(each);
      },
      /*otherwise=*/false);
}

void laneflow::maskFoldableGathers(ModuleOp module) {
  for (auto op : findOnHost<tensor::ExtractOp>(module)) {
    if (!isGather(op) || holdsData(op.getTensor()))
      continue;
    IndexBuilder b(op.getLoc(), op);
    Value inside = isInside(b, op.getIndices(), op.getTensor()),
          zero = getZero(b, op.getType());
    b.setInsertionPointAfter(op);
    auto masked = arith::SelectOp::create(b, inside, op, zero);
    op.getResult().replaceAllUsesExcept(masked, masked);
  }
}

void laneflow::guardGathers(ModuleOp module) {
  for (auto op : llvm::filter_to_vector(findOnHost<tensor::ExtractOp>(module),
                                        isGather)) {
    IndexBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(b.branch(
        isInside(b, op.getIndices(), op.getTensor()),
        [&] { return SmallVector<Value>(b.clone(*op)->getResults()); },
        [&] { return SmallVector<Value>{getZero(b, op.getType())}; })[0]);
    op.erase();
  }
}
