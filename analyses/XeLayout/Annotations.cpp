//===- Annotations.cpp - Where layouts stand in the IR --------------------===//

#include "laneflow/XeLayout/Annotations.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

StringRef xe::getResultLayoutName(OpResult result) {
  if (result.getResultNumber() == 0)
    return "layout_result_0";
  return StringAttr::get(result.getContext(),
                         "layout_result_" + Twine(result.getResultNumber()));
}

StringRef xe::getLayoutName(Operation *op, const Port &port) {
  using namespace xegpu;
  int operand = port.operand ? int(port.operand->getOperandNumber()) : -1;
  if (isa<DpasOp>(op))
    return operand == 0 ? "layout_a" : operand == 1 ? "layout_b" : "layout_cd";
  if (isa<ConvertLayoutOp>(op))
    return port.operand ? "input_layout" : "target_layout";
  if (isa<LoadNdOp, LoadGatherOp, LoadMatrixOp, AtomicRMWOp>(op))
    return port.operand ? "" : "layout";
  if (isa<StoreNdOp, PrefetchNdOp, StoreScatterOp, StoreMatrixOp>(op))
    return operand == 0 ? "layout" : "";
  if (auto prefetch = dyn_cast<xegpu::PrefetchOp>(op))
    return operand == 0 || !prefetch.getTensorDescType() ? "layout" : "";
  if (port.operand)
    return "";
  return getResultLayoutName(cast<OpResult>(port.value));
}

static LayoutAttr getTypeLayout(Type type) {
  auto descriptor = dyn_cast<xegpu::TensorDescType>(type);
  return descriptor ? dyn_cast_if_present<LayoutAttr>(descriptor.getLayout())
                    : LayoutAttr();
}

LayoutAttr xe::getWrittenLayout(Operation *op, const Port &port) {
  if (op->getRawDictionaryAttrs().empty() &&
      !isa_and_present<xegpu::XeGPUDialect>(op->getDialect()))
    return getTypeLayout(port.value.getType());
  StringRef name = getLayoutName(op, port);
  Attribute attr = name.empty() ? Attribute() : op->getAttr(name);
  if (LayoutAttr inType = getTypeLayout(port.value.getType());
      inType && !(attr && port.operand))
    return inType;
  if (!attr && !port.operand && !op->getRawDictionaryAttrs().empty())
    attr =
        op->getDiscardableAttr(getResultLayoutName(cast<OpResult>(port.value)));
  return dyn_cast_if_present<LayoutAttr>(attr);
}

SmallVector<LayoutAttr, 1> xe::getWrittenLayouts(const Junction &junction) {
  SmallVector<LayoutAttr, 1> found;
  auto add = [&](Attribute attr) {
    auto layout = dyn_cast_if_present<LayoutAttr>(attr);
    if (layout && !llvm::is_contained(found, layout))
      found.push_back(layout);
  };
  add(getTypeLayout(junction.getType()));
  if (FunctionOpInterface function = junction.function)
    add(function.getResultAttr(junction.resultNumber, kSignatureLayoutName));
  for (Value value : junction.values) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument)
      add(getWrittenLayout(value.getDefiningOp(), {value, nullptr}));
    else if (auto function = dyn_cast<FunctionOpInterface>(getOwner(value));
             function && argument.getOwner()->isEntryBlock())
      add(function.getArgAttr(argument.getArgNumber(), kSignatureLayoutName));
  }
  return found;
}

xegpu::TensorDescType xe::withLayout(xegpu::TensorDescType type,
                                     LayoutAttr layout) {
  if (!isa<xegpu::LayoutAttr>(layout) ||
      failed(xegpu::TensorDescType::verify(
          [] { return InFlightDiagnostic(); }, type.getShape(),
          type.getElementType(), type.getEncoding(), layout)))
    layout = {};
  return xegpu::TensorDescType::get(type.getContext(), type.getShape(),
                                    type.getElementType(), type.getEncoding(),
                                    layout);
}

LayoutReader::LayoutReader(const FlowGraph &graph)
    : graph(graph), junctions(graph.getJunctions().size()) {
  SmallVector<const Junction *> known;
  auto learn = [&](const Junction &junction, LayoutAttr layout) {
    LayoutAttr &slot = junctions[graph.getNumber(junction)];
    if (layout && !slot) {
      slot = layout;
      known.push_back(&junction);
    }
  };
  for (const Junction &junction : graph.getJunctions())
    if (isTile(junction.getType()))
      for (LayoutAttr layout : getWrittenLayouts(junction))
        learn(junction, layout);

  // Block arguments that no result goes with take what flows into them.
  for (const Junction &junction : graph.getJunctions())
    if (isTile(junction.getType()))
      for (OpOperand *source : junction.sources)
        learn(junction, get(source->get()));
  while (!known.empty()) {
    const Junction *junction = known.pop_back_val();
    for (Value value : junction->values)
      for (OpOperand &use : value.getUses())
        if (const Junction *next = graph.getJunction(use))
          learn(*next, get(*junction));
  }
}

LayoutAttr LayoutReader::get(Value tile) const {
  if (const Junction *junction = graph.getJunction(tile))
    return get(*junction);
  Operation *op = tile.getDefiningOp();
  return op ? getWrittenLayout(op, {tile, nullptr}) : LayoutAttr();
}

LayoutAttr LayoutReader::get(Operation *op, const Port &port) const {
  LayoutAttr own = getWrittenLayout(op, port);
  return own ? own : get(port.value);
}
