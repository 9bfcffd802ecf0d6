//===- Elements.cpp - Tiles, register by register -------------------------===//

#include "laneflow/Lowering/Distribution.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

void Distribution::define(Value tile,
                          function_ref<Value(ArrayRef<int64_t>)> compute) {
  if (!isTile(tile.getType())) {
    Value scalar = compute({});
    if (isa<VectorType>(tile.getType()))
      scalar = vector::BroadcastOp::create(b, tile.getType(), scalar);
    return tile.replaceAllUsesWith(scalar);
  }
  Layout layout = getLayout(tile);
  set(tile, llvm::map_to_vector<6>(
                llvm::seq(layout.getNumRegisters()), [&](int64_t number) {
                  return compute(layout.getRegisterOffsets(number));
                }));
}

void Distribution::defineByIndex(Value tile,
                                 function_ref<Value(ArrayRef<Index>)> compute) {
  SmallVector<Index, 4> origin = getOrigin(getLayout(tile));
  define(tile, [&](ArrayRef<int64_t> offsets) {
    SmallVector<Index, 4> index;
    for (auto [first, offset] : llvm::zip(origin, offsets))
      index.push_back(b.add(first, offset));
    return compute(index);
  });
}

/// A scalar, or a vector of rank 0, has the same value at every element.
Value Distribution::at(Value tile, ArrayRef<int64_t> element) {
  if (isTile(tile.getType()))
    return get(tile)[getLayout(tile).getRegister(element)];
  if (isa<VectorType>(tile.getType()))
    return vector::ExtractOp::create(b, tile, ArrayRef<int64_t>());
  return tile;
}

void Distribution::distributeElementwise(Operation *op) {
  SmallVector<Registers, 1> results(op->getNumResults());
  for (size_t number : llvm::seq(get(getPorts(op).front().value).size())) {
    Operation *scalar = b.clone(*op);
    scalar->setDiscardableAttrs(ArrayRef<NamedAttribute>());
    for (OpOperand &operand : scalar->getOpOperands())
      if (isTile(operand.get().getType()))
        operand.set(get(operand.get())[number]);
    for (auto [result, list] : llvm::zip(scalar->getResults(), results)) {
      result.setType(getElementTypeOrSelf(result.getType()));
      list.push_back(result);
    }
    // This one has no scalar form.
    if (isa<vector::FMAOp>(op)) {
      results[0].back() =
          math::FmaOp::create(b, scalar->getOperand(0), scalar->getOperand(1),
                              scalar->getOperand(2));
      scalar->erase();
    }
  }
  for (auto [result, list] : llvm::zip(op->getResults(), results))
    set(result, list);
}

/// An op without a rule runs as it is, on whole tiles.
LogicalResult Distribution::distributeWhole(Operation *op) {
  bool isWhole = !isa<CallOpInterface>(op) && op->getNumRegions() == 0 &&
                 llvm::all_of(getPorts(op), [&](const Port &port) {
                   auto type = dyn_cast<VectorType>(port.value.getType());
                   return type && getLayout(port.value).getNumRegisters() ==
                                      type.getNumElements();
                 });
  if (!isWhole)
    return emitError(op->getLoc())
           << "cannot distribute '" << op->getName() << "' over lanes; "
           << (isa<CallOpInterface>(op)
                   ? "a function that takes or returns tiles needs a body"
                   : "lower it to arith, math or vector ops first, or give it "
                     "a DistributionRule");

  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (isTile(operand.getType()))
      mapping.map(operand, vector::FromElementsOp::create(b, operand.getType(),
                                                          get(operand)));
  auto effects = getEffectsRecursively(op);
  bool writes = !effects || llvm::any_of(*effects, [](const auto &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect());
  });
  if (writes && op->getNumResults() != 0)
    return emitError(op->getLoc())
           << "cannot run '" << op->getName()
           << "' once for all threads, as it writes "
              "and also has results; give it a DistributionRule";
  b.when(writes && !isPerThread(op)
             ? isOwner(getLayout(getPorts(op).front().value))
             : Value(),
         [&] { b.clone(*op, mapping); });
  for (Value result : op->getResults()) {
    if (isTile(result.getType()))
      set(result,
          vector::ToElementsOp::create(b, mapping.lookup(result)).getResults());
    else
      result.replaceAllUsesWith(mapping.lookup(result));
  }
  return success();
}
