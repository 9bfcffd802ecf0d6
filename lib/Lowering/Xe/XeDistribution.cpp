//===- XeDistribution.cpp - XeGPU ops as per-lane code --------------------===//

#include "XeDistribution.h"
#include "Tiles/Targets.h"

#include "mlir/Dialect/LLVMIR/XeVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

VectorType XeDistribution::getCarrier(Type type, Layout layout) const {
  Type index = IndexType::get(type.getContext());
  if (auto descriptor = dyn_cast<xegpu::TensorDescType>(type))
    return VectorType::get(descriptor.isScattered()
                               ? layout.getNumRegisters()
                               : 1 + 3 * descriptor.getRank(),
                           index);
  return isTile(type) ? Distribution::getCarrier(type, layout)
                      : VectorType::get(1, index);
}

std::optional<LogicalResult>
XeDistribution::distributeTargetOp(Operation *any) {
  using namespace xegpu;
  auto convertOperand = [&](Operation *op) -> LogicalResult {
    Value source = op->getOperand(0), result = op->getResult(0);
    auto descriptor = dyn_cast<TensorDescType>(source.getType());
    FailureOr<Registers> converted =
        descriptor && !descriptor.isScattered()
            ? Registers(get(source))
            : convert(get(source), getLayout(source), getLayout(result));
    if (succeeded(converted))
      set(result, *converted);
    return converted;
  };

  return llvm::TypeSwitch<Operation *, std::optional<LogicalResult>>(any)
      .Case<CreateNdDescOp, AtomicRMWOp, DpasOp>(
          [&](auto op) { return distribute(op); })
      .Case<UpdateNdOffsetOp, LoadNdOp, StoreNdOp, PrefetchNdOp, UpdateOffsetOp,
            LoadGatherOp, StoreScatterOp, PrefetchOp, LoadMatrixOp,
            StoreMatrixOp>([&](auto op) {
        distribute(op);
        return success();
      })
      .Case([&](CreateDescOp op) {
        set(op, llvm::map_to_vector<6>(
                    getAddresses(op, op.getSource(), op.getOffsets()).first,
                    [&](Index address) { return b.value(address); }));
        return success();
      })
      .Case([&](CreateMemDescOp op) {
        set(op, {b.value(getAddress(op.getSource()))});
        return success();
      })
      .Case([&](ConvertLayoutOp op) { return convertOperand(op); })
      .Case([&](UnrealizedConversionCastOp op) -> std::optional<LogicalResult> {
        bool changesLayout = op->getNumOperands() == 1 &&
                             op->getNumResults() == 1 &&
                             isa<TensorDescType>(op.getOperand(0).getType()) &&
                             isa<TensorDescType>(op.getResult(0).getType());
        return changesLayout ? std::optional(convertOperand(op)) : std::nullopt;
      })
      .Case([&](arith::SelectOp op) -> std::optional<LogicalResult> {
        if (isa<VectorType>(op.getType()))
          return std::nullopt;
        Registers chosen(get(op.getTrueValue()));
        for (auto [value, other] : llvm::zip(chosen, get(op.getFalseValue())))
          value = b.select(op.getCondition(), value, other);
        set(op, chosen);
        return success();
      })
      .Default(std::nullopt);
}

/// Block accesses through one memref, in one layout without replicas, that
/// start where the layout repeats, leave each element to one thread.
Distribution::Owner XeDistribution::getAccessOwner(Operation *any) {
  return llvm::TypeSwitch<Operation *, Owner>(any)
      .Case<xegpu::LoadNdOp, xegpu::StoreNdOp>([&](auto op) -> Owner {
        Value descriptor = op.getTensorDesc();
        Layout layout = getLayout(descriptor);
        if (layout.getNumOwners(&Dim::subgroup) !=
                workgroups.get(op).subgroups ||
            layout.getNumOwners(&Dim::lane) !=
                workgroups.get(op).chip->warpSize ||
            !startsAtPeriod(descriptor, op.getMixedOffsets()))
          return {};
        return {layout.getAsOpaquePointer(),
                descriptor.getDefiningOp()->getOperand(0).getAsOpaquePointer()};
      })
      .Default(Owner());
}

const DistributionTarget &xe::getDistributionTarget() {
  static const DistributionTarget target{
      XeDistribution::tracks, createDistribution<XeDistribution>,
      [](DialectRegistry &registry) { registry.insert<xevm::XeVMDialect>(); }};
  return target;
}
