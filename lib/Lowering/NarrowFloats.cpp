//===- NarrowFloats.cpp - Float types that back ends lack -----------------===//

#include "NarrowFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::laneflow;

static Type withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

/// Replaces a float type everywhere, and its constants by what `convert` gives.
static void replaceFloatType(Operation *root, Type from, Type to,
                             function_ref<APInt(APFloat)> convert) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](FloatType type) { return type == from ? to : type; });
  replacer.addReplacement([&](FloatAttr attr) -> Attribute {
    if (attr.getType() != from)
      return attr;
    APInt bits = convert(attr.getValue());
    if (auto real = dyn_cast<FloatType>(to))
      return FloatAttr::get(to, APFloat(real.getFloatSemantics(), bits));
    return IntegerAttr::get(to, bits);
  });
  replacer.addReplacement([&](DenseFPElementsAttr attr) -> Attribute {
    if (attr.getElementType() != from)
      return attr;
    return attr.mapValues(to,
                          [&](const APFloat &value) { return convert(value); });
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

static bool mentions(Operation *root, Type element) {
  auto isOf = [&](Type type) { return getElementTypeOrSelf(type) == element; };
  return root
      ->walk([&](Operation *op) {
        return llvm::any_of(op->getResultTypes(), isOf) ||
                       llvm::any_of(op->getOperandTypes(), isOf)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Rounds to nearest, ties to even, by the usual carry into the kept bits.
static Value roundToTF32(ImplicitLocOpBuilder &b, Value value) {
  constexpr int kDroppedBits = 13;
  Type bitsType = withElement(value.getType(), b.getI32Type());
  auto constant = [&](int64_t number) {
    return createScalarOrSplatConstant(b, b.getLoc(), bitsType,
                                       APInt(32, number, /*isSigned=*/true));
  };
  Value bits = arith::BitcastOp::create(b, bitsType, value);
  Value odd = arith::ShRUIOp::create(b, bits, constant(kDroppedBits));
  odd = arith::AndIOp::create(b, odd, constant(1));
  bits = arith::AddIOp::create(
      b, bits,
      arith::AddIOp::create(b, odd, constant((1 << (kDroppedBits - 1)) - 1)));
  bits = arith::AndIOp::create(b, bits, constant(-(1 << kDroppedBits)));
  return arith::BitcastOp::create(b, value.getType(), bits);
}

void laneflow::carryTF32AsF32(Operation *root) {
  Builder builder(root->getContext());
  Type tf32 = builder.getTF32Type(), f32 = builder.getF32Type();
  if (!mentions(root, tf32))
    return;
  root->walk([&](Operation *op) {
    if (!isa<arith::TruncFOp, arith::ExtFOp>(op))
      return;
    Value value = op->getOperand(0);
    Type from = getElementTypeOrSelf(value),
         to = getElementTypeOrSelf(op->getResult(0));
    if (!(from == f32 && to == tf32) && !(from == tf32 && to == f32))
      return;
    // The new ops have the layout of the one that they replace.
    Operation *before = op->getPrevNode();
    ImplicitLocOpBuilder b(op->getLoc(), op);
    op->replaceAllUsesWith(
        ValueRange{to == tf32 ? roundToTF32(b, value) : value});
    for (Operation *added = op->getPrevNode(); added != before;
         added = added->getPrevNode())
      added->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    op->erase();
  });
  replaceFloatType(root, tf32, f32, [](APFloat value) {
    bool losesInfo = false;
    value.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven,
                  &losesInfo);
    return value.bitcastToAPInt();
  });
}

void laneflow::carryBF16AsI16(Operation *root) {
  Builder b(root->getContext());
  replaceFloatType(root, b.getBF16Type(), b.getI16Type(),
                   [](const APFloat &value) { return value.bitcastToAPInt(); });
}
