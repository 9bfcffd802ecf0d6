//===- Sizes.cpp - Sizes of tensors that will not exist -------------------===//

#include "Sizes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::fusion;

Index Sizes::compute(Value tensor, unsigned dim) {
  IndexBuilder b(tensor.getLoc(), tensor.getContext());
  auto ask = [&](Value shaped) -> Index {
    return linalg::createOrFoldDimOp(b, b.getLoc(), shaped, dim);
  };
  auto askItself = [&](Operation *) {
    b.setInsertionPointAfterValue(tensor);
    return ask(tensor);
  };
  Operation *owner = tensor.getDefiningOp();
  if (!owner)
    return askItself(owner);
  b.setInsertionPoint(owner);
  return llvm::TypeSwitch<Operation *, Index>(owner)
      .Case<linalg::LinalgOp, tensor::InsertSliceOp>([&](Operation *op) {
        return get(cast<DestinationStyleOpInterface>(op)
                       .getTiedOpOperand(cast<OpResult>(tensor))
                       ->get(),
                   dim);
      })
      .Case([&](tensor::EmptyOp op) { return op.getMixedSizes()[dim]; })
      .Case([&](tensor::ExpandShapeOp op) {
        return op.getMixedOutputShape()[dim];
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Index size = b.constant(1);
        for (int64_t part :
             ReassociationIndices(op.getReassociationIndices()[dim]))
          size = b.mul(size, get(op.getSrc(), part));
        return size;
      })
      .Case([&](tensor::ExtractSliceOp op) {
        llvm::SmallBitVector kept = op.getDroppedDims().flip();
        return op.getMixedSizes()[*std::next(kept.set_bits_begin(), dim)];
      })
      .Case([&](tensor::PadOp op) {
        Index size = b.add(get(op.getSource(), dim), op.getMixedLowPad()[dim]);
        return b.add(size, op.getMixedHighPad()[dim]);
      })
      .Case([&](tensor::ConcatOp op) {
        Index size = get(op.getInputs().front(), dim);
        for (Value part : op.getInputs().drop_front())
          if (dim == op.getDim())
            size = b.add(size, get(part, dim));
        return size;
      })
      .Case([&](tensor::CastOp op) {
        return op.getSource().getType().hasRank() ? get(op.getSource(), dim)
                                                  : askItself(op);
      })
      .Case([&](bufferization::ToTensorOp op) { return ask(op.getBuffer()); })
      .Default(askItself);
}

Index Sizes::get(Value tensor, unsigned dim) {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(dim);
  if (ShapedType::isStatic(size))
    return getAsIndexOpFoldResult(tensor.getContext(), size);
  if (Index earlier = known.lookup({tensor, dim}))
    return earlier;
  Index computed = compute(tensor, dim);
  return known[{tensor, dim}] = computed;
}

SmallVector<Index> Sizes::get(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t dim) { return get(tensor, dim); });
}

/// Going forward keeps the recursion shallow.
void Sizes::resolveDims(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<linalg::LinalgOp, tensor::DimOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    auto dim = dyn_cast<tensor::DimOp>(op);
    if (!dim) {
      for (Value result : op->getResults())
        get(result);
      continue;
    }
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    std::optional<int64_t> position = dim.getConstantIndex();
    if (!type || !position || uint64_t(*position) >= uint64_t(type.getRank()))
      continue;
    IndexBuilder b(op->getLoc(), op);
    dim.replaceAllUsesWith(b.value(get(dim.getSource(), *position)));
    dim.erase();
  }
}
