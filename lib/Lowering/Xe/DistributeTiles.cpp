//===- DistributeTiles.cpp - The tile distribution pass -------------------===//

#include "NarrowFloats.h"
#include "UniformCode.h"
#include "XeDistribution.h"
#include "laneflow/Lowering/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/XeVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::laneflow {
#define GEN_PASS_DEF_DISTRIBUTETILES
#include "laneflow/Lowering/Passes.h.inc"
} // namespace mlir::laneflow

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

Value XeDistribution::pack(ArrayRef<Value> values, Type word) {
  Registers bits(values);
  if (values.front().getType() != word)
    for (Value &value : bits)
      value = toStorage(b, value);
  Type element = bits.front().getType();
  int64_t words = bits.size() * getStorageBits(element) / getStorageBits(word);
  Value packed = b.createOrFold<vector::FromElementsOp>(
      VectorType::get(bits.size(), element), bits);
  return b.createOrFold<vector::BitCastOp>(VectorType::get(words, word),
                                           packed);
}

Registers XeDistribution::unpack(Value words, Type element) {
  auto type = cast<VectorType>(words.getType());
  if (type.getElementType() == element)
    return vector::ToElementsOp::create(b, words).getResults();
  int64_t count = type.getNumElements() *
                  getStorageBits(type.getElementType()) /
                  getStorageBits(element);
  words = b.createOrFold<vector::BitCastOp>(
      VectorType::get(count, getStorageType(element)), words);
  return llvm::map_to_vector<6>(
      vector::ToElementsOp::create(b, words).getResults(),
      [&](Value bits) { return fromStorage(b, bits, element); });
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
static UniformCode::Owner getOwnerOf(Operation *any,
                                     XeDistribution &distribution,
                                     const Workgroup &workgroup) {
  return llvm::TypeSwitch<Operation *, UniformCode::Owner>(any)
      .Case<xegpu::LoadNdOp, xegpu::StoreNdOp>(
          [&](auto op) -> UniformCode::Owner {
            Value descriptor = op.getTensorDesc();
            Layout layout = distribution.getLayout(descriptor);
            if (layout.getNumOwners(&Dim::subgroup) != workgroup.subgroups ||
                layout.getNumOwners(&Dim::lane) != kSubgroupSize ||
                !distribution.startsAtPeriod(descriptor, op.getMixedOffsets()))
              return {};
            return {
                layout.getAsOpaquePointer(),
                descriptor.getDefiningOp()->getOperand(0).getAsOpaquePointer()};
          })
      .Default(UniformCode::Owner());
}

/// Adds the barriers and guards that a part needs. Nothing if it is no tile
/// code.
static FailureOr<std::optional<Workgroups>> synchronize(const CallGraph &calls,
                                                        const Part &part,
                                                        BufferAnalysis &buffers,
                                                        SymbolTable &symbols) {
  FlowGraph graph(calls, part, XeDistribution::tracks);
  if (!isTileCode(graph))
    return std::optional<Workgroups>();
  int64_t count = surveyWrittenLayouts(graph).second;
  FailureOr<Workgroups> workgroups = Workgroups::find(
      graph, {}, count ? OpLevel::Workgroup : OpLevel::Subgroup, count);
  if (failed(workgroups))
    return failure();

  bool readsLane = false;
  for (Operation *unit : part)
    unit->walk([&](Operation *op) {
      readsLane |= readsThreadId(op) && !isa<gpu::SubgroupIdOp>(op);
    });
  XeDistribution before(graph, *workgroups, symbols);
  auto isCollective = [&](Operation *op) { return before.distributes(op); };
  auto getOwner = [&](Operation *op) {
    return getOwnerOf(op, before, workgroups->get(op));
  };
  UniformCode(buffers, {!workgroups->anyHasSeveral(), /*testsOverlap=*/true,
                        readsLane, isCollective, getOwner})
      .run(llvm::to_vector(llvm::reverse(calls.sortTopDown(part))));
  return std::optional(std::move(*workgroups));
}

namespace {
struct DistributeTilesPass
    : laneflow::impl::DistributeTilesBase<DistributeTilesPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerLayoutRules(registry);
    registry
        .insert<LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect,
                scf::SCFDialect, vector::VectorDialect, xevm::XeVMDialect>();
  }

  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    if (failed(verifyLayouts(module)))
      return signalPassFailure();
    carryTF32AsF32(module);
    IRRewriter rewriter(&getContext());
    (void)eraseUnreachableBlocks(rewriter, module->getRegions());

    CallGraph calls(module, XeDistribution::tracks);
    SymbolTable symbols(module);
    BufferAnalysis buffers(module);
    SmallVector<std::optional<Workgroups>, 0> workgroups;
    for (const Part &part : calls.getParts()) {
      auto found = synchronize(calls, part, buffers, symbols);
      if (failed(found))
        return signalPassFailure();
      workgroups.push_back(std::move(*found));
    }
    for (auto [part, found] : llvm::zip(calls.getParts(), workgroups)) {
      if (!found)
        continue;
      FlowGraph graph(calls, part, XeDistribution::tracks);
      if (failed(XeDistribution(graph, *found, symbols).run()))
        return signalPassFailure();
    }
  }
};
} // namespace
