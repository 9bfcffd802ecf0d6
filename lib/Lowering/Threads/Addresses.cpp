//===- Addresses.cpp - Mends upstream's lowering of memrefs ---------------===//

#include "Addresses.h"
#include "Converted.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::laneflow;

void laneflow::expandDynamicReshapes(Operation *root) {
  root->walk([](memref::ExpandShapeOp op) {
    MemRefType type = op.getResultType();
    SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
    if (llvm::all_of(groups, [&](ArrayRef<int64_t> group) {
          return llvm::count_if(group, [&](int64_t dim) {
                   return type.isDynamicDim(dim);
                 }) < 2;
        }))
      return;
    IndexBuilder b(op.getLoc(), op);
    auto source = memref::ExtractStridedMetadataOp::create(b, op.getSrc());
    // The op must spell as numbers just what its type does.
    auto spell = [&](int64_t fixed, Index index) {
      return OpFoldResult(ShapedType::isStatic(fixed) ? b.constant(fixed)
                                                      : Index(b.value(index)));
    };
    auto [fixedStrides, fixedOffset] = type.getStridesAndOffset();
    SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(),
                              strides(sizes.size());
    for (auto [group, innermost] : llvm::zip(groups, source.getStrides())) {
      Index stride = innermost;
      for (int64_t dim : llvm::reverse(group)) {
        strides[dim] = spell(fixedStrides[dim], stride);
        sizes[dim] = spell(type.getDimSize(dim), sizes[dim]);
        stride = b.mul(stride, sizes[dim]);
      }
    }
    op->replaceAllUsesWith(memref::ReinterpretCastOp::create(
        b, type, op.getSrc(), spell(fixedOffset, Value(source.getOffset())),
        sizes, strides));
    op.erase();
  });
}

bool laneflow::mayStepBackward(Operation *root) {
  static_assert(ShapedType::kDynamic < 0);
  auto mayDescend = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref && !memref.getLayout().isIdentity() && memref.isStrided() &&
           llvm::any_of(memref.getStridesAndOffset().first,
                        [](int64_t stride) { return stride < 0; });
  };
  return holdsOp(root, [&](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), mayDescend);
  });
}

void laneflow::allowBackwardSteps(Operation *root) {
  using namespace LLVM;
  auto clear = [](auto op) {
    op.setOverflowFlags(
        bitEnumClear(op.getOverflowFlags(), IntegerOverflowFlags::nuw));
  };
  root->walk([&](Operation *op) {
    if (auto step = dyn_cast<GEPOp>(op))
      step.setNoWrapFlags(
          bitEnumClear(step.getNoWrapFlags(), GEPNoWrapFlags::nuw));
    else if (auto sum = dyn_cast<AddOp>(op))
      clear(sum);
    else if (auto product = dyn_cast<MulOp>(op))
      clear(product);
  });
}
