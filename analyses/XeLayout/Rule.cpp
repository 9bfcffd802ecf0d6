//===- Rule.cpp - What an op asks of layouts ------------------------------===//

#include "laneflow/XeLayout/Rule.h"
#include "Rules.h"
#include "laneflow/Target/XeInstructions.h"
#include "laneflow/XeLayout/Conversion.h"
#include "laneflow/XeLayout/Distributions.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

#include "laneflow/XeLayout/Rule.cpp.inc"

bool xe::isTile(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() > 0 && !vector.isScalable();
  return isa<xegpu::TensorDescType>(type);
}

ArrayRef<int64_t> xe::getTileShape(Value tile) {
  if (auto vector = dyn_cast<VectorType>(tile.getType()))
    return vector.getShape();
  return cast<xegpu::TensorDescType>(tile.getType()).getShape();
}

int xe::getElementBits(Value tile) {
  if (auto vector = dyn_cast<VectorType>(tile.getType()))
    return getStorageBits(vector.getElementType());
  return getStorageBits(
      cast<xegpu::TensorDescType>(tile.getType()).getElementType());
}

Ports xe::getPorts(Operation *op) {
  Ports ports;
  for (OpOperand &operand : op->getOpOperands())
    if (isTile(operand.get().getType()))
      ports.push_back({operand.get(), &operand});
  for (Value result : op->getResults())
    if (isTile(result.getType()))
      ports.push_back({result, nullptr});
  return ports;
}

/// Whether a descriptor only passes between a cast and a call to a declaration,
/// whose type it has to keep.
static bool hasDeclaredType(Value tile) {
  if (isa<VectorType>(tile.getType()) || !tile.hasOneUse() ||
      !isa<OpResult>(tile))
    return false;
  Operation *producer = tile.getDefiningOp(), *user = *tile.user_begin();
  if (isa<UnrealizedConversionCastOp>(user))
    std::swap(producer, user);
  return isa<UnrealizedConversionCastOp>(producer) &&
         isa<CallOpInterface>(user);
}

Ports xe::getPorts(Operation *op, const FlowGraph &graph) {
  Ports ports = getPorts(op);
  for (Port &port : ports)
    port.number = graph.getNumber(port.value);
  llvm::erase_if(ports, [&](const Port &port) {
    return (port.operand ? graph.getJunction(*port.operand)
                         : graph.getJunction(port.number)) ||
           hasDeclaredType(port.value);
  });
  return ports;
}

const Configs &xe::getNaturalLayouts(const Workgroup &workgroup, Value tile) {
  return *remember(workgroup.memo->configs,
                   {tile.getType().getAsOpaquePointer(), nullptr, nullptr,
                    workgroup.subgroups},
                   [&] {
                     auto configs = std::make_unique<Configs>();
                     for (Layout layout : getNaturalLayouts(
                              tile.getContext(), getTileShape(tile),
                              getElementBits(tile), workgroup.subgroups))
                       configs->push_back({{layout}});
                     return configs;
                   });
}

bool xe::isFreeToCopy(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue());
  if (auto broadcast = dyn_cast<vector::BroadcastOp>(op))
    return !isTile(broadcast.getSourceType());
  return isa<xegpu::CreateNdDescOp, ub::PoisonOp>(op);
}

Rule::Rule(Operation *op) : model(dyn_cast<LayoutRule>(op)) {
  elementwise = !model && op->hasTrait<OpTrait::Elementwise>();
}

void Rule::adapt(const Workgroup &workgroup, ArrayRef<Port> ports,
                 unsigned port, Layout layout, Configs &configs) const {
  if (model)
    return model.adapt(workgroup, port, layout, configs);

  Config &config = configs.emplace_back();
  for (auto [number, other] : llvm::enumerate(ports)) {
    // Any descriptor will do, as its layout does not change what it holds.
    bool isFree = number == port && !isa<VectorType>(other.value.getType());
    config.layouts.push_back(
        elementwise || isFree
            ? layout
            : Layout::getReplicated(layout.getContext(),
                                    getTileShape(other.value)));
  }
  config.cost = config.layouts.back().getNumRegisters() * cost::kAlu;
}

void Rule::offer(const Workgroup &workgroup, Configs &configs) const {
  if (model)
    model.offer(workgroup, configs);
}

LogicalResult Rule::checkSupported(const Workgroup &workgroup) const {
  return model ? model.checkSupported(workgroup) : success();
}

Answers *Rule::getSharedAnswers(Operation *op, const Workgroup &workgroup,
                                ArrayRef<Port> ports) const {
  std::optional<Variant> variant = model ? model.getVariant() : Variant();
  if (!variant)
    return nullptr;
  SmallVector<int64_t, 12> key = {workgroup.subgroups, variant->number};
  auto add = [&](const void *uniqued) {
    key.push_back(reinterpret_cast<intptr_t>(uniqued));
  };
  add(workgroup.chip);
  add(elementwise ? nullptr : op->getName().getAsOpaquePointer());
  add(variant->attribute.getAsOpaquePointer());
  for (const Port &port : ports)
    add(port.value.getType().getAsOpaquePointer());
  return &workgroup.memo->answers[{reinterpret_cast<const char *>(key.data()),
                                   key.size_in_bytes()}];
}

void xe::registerLayoutRules(DialectRegistry &registry) {
  registry.insert<LayoutDialect, arith::ArithDialect, xegpu::XeGPUDialect>();
  registerAnchorRules(registry);
  registerVectorRules(registry);
}
