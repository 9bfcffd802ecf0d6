//===- CopyToTma.cpp - The pass that lowers collective copies -------------===//

#include "Converted.h"
#include "DeviceMemory.h"
#include "Emit.h"
#include "laneflow/Lowering/Passes.h"
#include "laneflow/Rewrite/InferencePass.h"
#include "laneflow/SharedLayout/AssignSwizzles.h"
#include "laneflow/SharedLayout/Swizzle.h"
#include "laneflow/SharedLayout/SwizzleAnalysis.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::laneflow {
#define GEN_PASS_DEF_COPYTOTMA
#include "laneflow/Lowering/Passes.h.inc"
} // namespace mlir::laneflow

using namespace mlir;
using namespace mlir::laneflow;

static SmallVector<Operation *> findCopies(Operation *root) {
  SmallVector<Operation *> copies;
  root->walk([&](Operation *op) {
    if (shared::isCopy(op))
      copies.push_back(op);
  });
  return copies;
}

/// The kernels with copies. Tile code is written for a whole workgroup, and has
/// no threads to share a copy yet.
static SmallVector<Operation *> findKernels(Operation *root) {
  llvm::SetVector<Operation *> kernels;
  for (Operation *copy : findCopies(root))
    if (Operation *kernel = getKernel(copy))
      kernels.insert(kernel);
  kernels.remove_if(
      [](Operation *kernel) { return usesDialect(kernel, "xegpu"); });
  return kernels.takeVector();
}

/// Turns attributions and allocations into globals, which can be aligned.
static void declareBuffers(Operation *kernel) {
  Block &body = kernel->getRegion(0).front();
  auto b = IndexBuilder(kernel->getLoc(), &body, body.begin());
  auto replace = [&](Value buffer, int64_t alignment) {
    b.setLoc(buffer.getLoc());
    buffer.replaceAllUsesWith(
        declareShared(b, cast<MemRefType>(buffer.getType()), alignment));
  };
  auto launch = dyn_cast<gpu::LaunchOp>(kernel);
  SmallVector<BlockArgument> attributions(
      launch ? launch.getWorkgroupAttributions()
             : cast<gpu::GPUFuncOp>(kernel).getWorkgroupAttributions());
  for (BlockArgument buffer : attributions) {
    replace(buffer, shared::kLineBytes);
    body.eraseArgument(buffer.getArgNumber());
  }
  kernel->setAttr(gpu::LaunchOp::getNumWorkgroupAttributionsAttrName(),
                  b.getI64IntegerAttr(0));
  if (!launch)
    cast<gpu::GPUFuncOp>(kernel).removeWorkgroupAttribAttrsAttr();
}

namespace {
class CopyLowering {
public:
  CopyLowering(Operation *kernel, const Chip &chip, int64_t stages,
               Findings *findings)
      : kernel(kernel), chip(chip), stages(stages), findings(findings) {}

  void run(ArrayRef<Operation *> launches);

private:
  std::string checkHost(const TensorCopy &copy,
                        ArrayRef<Operation *> launches) const;
  int64_t chooseStages(ArrayRef<TensorCopy> loads) const;
  void report(Operation *copy, const std::string &decision, bool isTma) const;
  void emit(MutableArrayRef<TensorCopy> group);

  Operation *kernel;
  const Chip &chip;
  int64_t stages;
  Findings *findings;
};
} // namespace

void CopyLowering::report(Operation *copy, const std::string &decision,
                          bool isTma) const {
  if (!isTma && !chip.isIntel())
    emitRemark(copy->getLoc()) << decision;
  if (findings)
    findings->entries.push_back(
        {"copy", copy->getLoc(),
         ("@" + copy->getParentOfType<FunctionOpInterface>().getName()).str(),
         copy->getName().getStringRef().str(), "", decision,
         llvm::json::Object{
             {"tma", isTma},
             {"shared_memory",
              llvm::any_of(copy->getOperandTypes(), isSharedMemory)}}});
}

std::string CopyLowering::checkHost(const TensorCopy &copy,
                                    ArrayRef<Operation *> launches) const {
  Value root = copy.global.root;
  if (isa<gpu::LaunchOp>(kernel)
          ? kernel->getRegion(0).isAncestor(root.getParentRegion())
          : getOwner(root) != kernel)
    return "the global side is not a subview with steps of 1 of a memref from "
           "the host";
  return isa<gpu::LaunchOp>(kernel) || !launches.empty()
             ? ""
             : "the module has no launch that could make a tensor map";
}

int64_t CopyLowering::chooseStages(ArrayRef<TensorCopy> loads) const {
  // Beyond three stages, the lost occupancy outweighs the hidden latency.
  constexpr int64_t kDefaultStages = 3, kBarrierAndPaddingBytes = 2048;
  if (!getPipelinableLoop(loads))
    return 1;
  int64_t bytes = llvm::sum_of(
              llvm::map_range(loads, std::mem_fn(&TensorCopy::getBytes))),
          free = chip.sharedBytes - countSharedBytes(kernel) -
                 kBarrierAndPaddingBytes;
  return stages > 0 ? stages
                    : std::clamp<int64_t>(1 + free / bytes, 1, kDefaultStages);
}

void CopyLowering::emit(MutableArrayRef<TensorCopy> group) {
  int64_t count = group.front().isLoad ? chooseStages(group) : 1;
  for (const TensorCopy &copy : group)
    report(copy.op,
           llvm::formatv(
               "TMA {0} in boxes of {1:$[x]}{2}{3}",
               copy.isLoad ? "load" : "store", llvm::iterator_range(copy.box),
               count > 1 ? ", " + std::to_string(count) + " stages" : "",
               copy.needsTest ? ", if the tile is whole and aligned at run time"
                              : ""),
           true);
  if (group.front().isLoad)
    emitTmaLoads(group, count, chip);
  else
    emitTmaStore(group.front(), chip);
  for (TensorCopy &copy : group) {
    copy.op->erase();
    if (auto buffer = copy.shared.root.getDefiningOp<memref::GetGlobalOp>();
        buffer && count > 1)
      buffer.erase();
  }
}

/// Whether `next` can wait on the same mbarrier as the loads of `group`.
static bool canJoin(ArrayRef<TensorCopy> group, const TensorCopy &next) {
  auto getName = [](const TensorCopy &copy) {
    auto buffer = copy.shared.root.getDefiningOp<memref::GetGlobalOp>();
    return buffer && copy.isLoad && !copy.needsTest ? buffer.getNameAttr()
                                                    : nullptr;
  };
  Operation *last = group.back().op;
  return getName(next) && last->getBlock() == next.op->getBlock() &&
         llvm::all_of(group,
                      [&](const TensorCopy &load) {
                        return getName(load) && getName(load) != getName(next);
                      }) &&
         std::all_of(std::next(last->getIterator()), next.op->getIterator(),
                     [](Operation &op) { return isMemoryEffectFree(&op); });
}

void CopyLowering::run(ArrayRef<Operation *> launches) {
  Uniformity uniformity(kernel);
  std::vector<SmallVector<TensorCopy, 1>> groups;
  for (Operation *op : findCopies(kernel)) {
    TensorCopy copy(op, kernel);
    IndexBuilder b(op->getLoc(), op);
    bool hasOwnTarget = uniformity.varies(op->getOperand(1));
    if (hasOwnTarget || uniformity.varies(op->getOperand(0)) ||
        !uniformity.isConvergent(op)) {
      report(op,
             "an ordinary copy in each thread, because not all threads reach "
             "it with the same operands",
             false);
      emitWholeCopy(b, op, /*mayOverlap=*/!hasOwnTarget);
      op->erase();
      continue;
    }
    std::string why = copy.prepare(chip);
    if (why.empty())
      why = checkHost(copy, launches);
    if (!why.empty()) {
      report(op, "an ordinary copy, because " + why, false);
      joinThreads(b, /*fence=*/false);
      emitSharedCopy(b, op, chip);
      op->erase();
      continue;
    }
    createTensorMap(copy, kernel, launches);
    if (groups.empty() || !canJoin(groups.back(), copy))
      groups.emplace_back();
    groups.back().push_back(std::move(copy));
  }
  for (SmallVector<TensorCopy, 1> &group : groups) {
    // A pipeline before this group may have replaced its buffers.
    for (TensorCopy &copy : group)
      copy.shared = Window(copy.op->getOperand(copy.isLoad), kernel);
    emit(group);
  }
}

static void alignBuffers(ModuleOp module) {
  SymbolTableCollection symbols;
  module.walk([&](Operation *op) {
    auto swizzle = op->getAttrOfType<IntegerAttr>(shared::kSwizzleAttrName);
    if (!swizzle)
      return;
    if (auto use = dyn_cast<memref::GetGlobalOp>(op))
      op = symbols.lookupNearestSymbolFrom(op, use.getNameAttr());
    auto written = op->getAttrOfType<IntegerAttr>("alignment");
    op->setAttr("alignment", Builder(op).getI64IntegerAttr(std::max(
                                 shared::getAlignment(swizzle.getInt()),
                                 written ? written.getInt() : 0)));
  });
}

static LogicalResult lowerCopies(ModuleOp module, const Chip &chip,
                                 int64_t stages, Findings *buffers,
                                 Findings *copies) {
  SmallVector<Operation *> kernels = findKernels(module);
  if (kernels.empty())
    return success();
  llvm::for_each(kernels, declareBuffers);
  if (failed(assignSwizzles(module, chip, {/*rewrite=*/true, buffers})))
    return failure();
  alignBuffers(module);

  SymbolTableCollection symbols;
  DenseMap<Operation *, SmallVector<Operation *>> launches;
  module.walk([&](gpu::LaunchFuncOp launch) {
    launches[symbols.lookupNearestSymbolFrom(launch, launch.getKernel())]
        .push_back(launch);
  });
  for (Operation *kernel : kernels)
    CopyLowering(kernel, chip, stages, copies).run(launches.lookup(kernel));
  // A helper cannot tell which threads call it.
  for (Operation *copy : findCopies(module)) {
    if (llvm::none_of(copy->getOperandTypes(), isSharedMemory) ||
        getKernel(copy))
      continue;
    IndexBuilder b(copy->getLoc(), copy);
    emitRemark(copy->getLoc()) << "an ordinary copy in each thread, because it "
                                  "is in a helper; inline the helper";
    emitWholeCopy(b, copy, /*mayOverlap=*/true);
    copy->erase();
  }
  return success();
}

namespace {
struct CopyToTmaPass : laneflow::impl::CopyToTmaBase<CopyToTmaPass> {
  using Base::Base;

  LogicalResult run(const InferenceOptions &how) {
    ModuleOp module = getOperation();
    if (findCopies(module).empty())
      return success();
    FailureOr<const Chip *> target =
        resolveChip(module, chip.empty() && getDeclaredChip(module).empty()
                                ? "sm_90"
                                : chip.getValue());
    if (failed(target))
      return failure();
    constexpr unsigned kMaxStages = 64;
    if (stages > kMaxStages)
      return emitError(module.getLoc())
             << "stages=" << stages << " is too many; the limit is "
             << kMaxStages;
    if (how.rewrite)
      return lowerCopies(module, **target, stages, how.findings, how.findings);
    OwningOpRef<ModuleOp> scratch = module.clone();
    return failure(
        failed(assignSwizzles(module, **target, how)) ||
        failed(lowerCopies(*scratch, **target, stages, nullptr, how.findings)));
  }

  void runOnOperation() override {
    if (failed(
            runAsPass(getArgument(), getAnalysisManager(),
                      {printAnalysisOnly, remarks, findings},
                      [&](const InferenceOptions &how) { return run(how); })))
      signalPassFailure();
  }

  Findings *findings = nullptr;
};
} // namespace

std::unique_ptr<Pass> laneflow::createCopyToTma(CopyToTmaOptions options,
                                                Findings *findings) {
  auto pass = std::make_unique<CopyToTmaPass>(std::move(options));
  pass->findings = findings;
  return pass;
}
