//===- CopyToTma.cpp - The pass that lowers collective copies -------------===//

#include "AsyncHazards.h"
#include "Emit.h"
#include "Helpers.h"
#include "Nvidia/Nvgpu.h"
#include "Threads/Converted.h"
#include "laneflow/Lowering/Passes.h"
#include "laneflow/Lowering/Resources.h"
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

static bool needsWork(Operation *op) {
  return shared::isCopy(op) || needsFences(op);
}

/// Tile code is written for a whole workgroup, and has no threads to share a
/// copy yet.
static SmallVector<Operation *> findKernels(Operation *root,
                                            const tile::TileCode &tileCode,
                                            bool (*isWanted)(Operation *)) {
  llvm::SetVector<Operation *> kernels;
  root->walk([&](Operation *op) {
    if (Operation *kernel = isWanted(op) ? getKernel(op) : nullptr)
      kernels.insert(kernel);
  });
  kernels.remove_if(
      [&](Operation *kernel) { return tileCode.contains(kernel); });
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
  bool hasAsyncOps = holdsOp(kernel, needsFences);
  auto launch = dyn_cast<gpu::LaunchOp>(kernel);
  SmallVector<BlockArgument> attributions(
      launch ? launch.getWorkgroupAttributions()
             : cast<gpu::GPUFuncOp>(kernel).getWorkgroupAttributions());
  for (BlockArgument buffer : attributions) {
    replace(buffer, hasAsyncOps ? shared::kLineBytes : shared::kChunkBytes);
    body.eraseArgument(buffer.getArgNumber());
  }
  kernel->setAttr(gpu::LaunchOp::getNumWorkgroupAttributionsAttrName(),
                  b.getI64IntegerAttr(0));
  if (!launch)
    cast<gpu::GPUFuncOp>(kernel).removeWorkgroupAttribAttrsAttr();
}

static std::string describe(const CopyGroup &group, const TensorCopy &copy) {
  if (group.kind != CopyGroup::Kind::Tma)
    return llvm::formatv(
        "an ordinary copy{0}, because {1}",
        group.kind == CopyGroup::Kind::Shared ? "" : " in each thread",
        group.why);
  std::string text = llvm::formatv("TMA {0} in boxes of {1:$[x]}",
                                   copy.isLoad ? "load" : "store",
                                   llvm::iterator_range(copy.box));
  if (group.pipeline.stages > 1)
    text += llvm::formatv(", {0} stages", group.pipeline.stages);
  if (group.pipeline.lag > 0)
    text += llvm::formatv(", {0} of them held by wgmma", group.pipeline.lag);
  if (copy.needsTest)
    text += ", if the tile is whole and aligned at run time";
  else if (!group.why.empty())
    text += ", in one stage because " + group.why;
  return text;
}

static void report(const CopyGroup &group, const Chip &chip,
                   Findings *findings) {
  bool isTma = group.kind == CopyGroup::Kind::Tma;
  for (const TensorCopy &copy : group.copies) {
    Operation *op = copy.op;
    if (!isTma && !chip.isIntel())
      emitRemark(op->getLoc()) << describe(group, copy);
    if (findings)
      findings->entries.push_back(
          {"copy", op->getLoc(),
           ("@" + op->getParentOfType<FunctionOpInterface>().getName()).str(),
           op->getName().getStringRef().str(), "", describe(group, copy),
           llvm::json::Object{
               {"tma", isTma},
               {"shared_memory",
                llvm::any_of(op->getOperandTypes(), isSharedMemory)}}});
    if (findings && group.pipeline.stages > 1)
      findings->entries.back().notes.emplace_back(group.whyStages);
  }
}

static void emit(CopyGroup &group, const CopyPlan &plan, CopyCommons &commons,
                 DenseSet<Operation *> &refills) {
  Operation *op = group.copies.front().op;
  IndexBuilder b(op->getLoc(), op);
  if (group.pipeline.stages > 1)
    op->getParentOp()->setAttr(kStagesName,
                               b.getI64IntegerAttr(group.pipeline.stages));
  if (group.kind == CopyGroup::Kind::Tma) {
    for (TensorCopy &copy : group.copies) {
      // A pipeline before this group may have replaced its buffers.
      copy.shared = Window(copy.op->getOperand(copy.isLoad), plan.kernel);
      createTensorMap(copy, plan, commons);
    }
    if (group.copies.front().isLoad)
      refills.insert_range(emitTmaLoads(group.copies, group.pipeline, commons));
    else
      emitTmaStore(group.copies.front());
  } else if (group.kind == CopyGroup::Kind::Shared) {
    joinThreads(b);
    emitSharedCopy(b, op);
  } else {
    emitWholeCopy(b, op, group.kind == CopyGroup::Kind::PerThreadToOneTarget);
  }
  for (TensorCopy &copy : group.copies) {
    copy.op->erase();
    if (group.pipeline.stages > 1)
      copy.shared.root.getDefiningOp()->erase();
  }
}

/// What declares the memory of a buffer that has a swizzle.
static Operation *getAllocation(Operation *op, SymbolTableCollection &symbols) {
  if (std::optional<Slice> slice = Slice::of(op->getResult(0)))
    op = getOwner(slice->pool);
  auto use = dyn_cast<memref::GetGlobalOp>(op);
  return use ? symbols.lookupNearestSymbolFrom(op, use.getNameAttr()) : op;
}

/// Dynamic shared memory is aligned for any swizzle as it is. Returns the
/// alignments that the buffers had.
static DenseMap<Operation *, Attribute> alignBuffers(ModuleOp module) {
  DenseMap<Operation *, Attribute> before;
  SymbolTableCollection symbols;
  module.walk([&](Operation *op) {
    auto swizzle = op->getAttrOfType<IntegerAttr>(shared::kSwizzleAttrName);
    if (!swizzle)
      return;
    op = getAllocation(op, symbols);
    auto written = op->getAttrOfType<IntegerAttr>("alignment");
    before.try_emplace(
        op,
        written ? written : Builder(op).getI64IntegerAttr(shared::kChunkBytes));
    if (!isa<gpu::DynamicSharedMemoryOp>(op))
      op->setAttr("alignment", Builder(op).getI64IntegerAttr(std::max(
                                   shared::getAlignment(swizzle.getInt()),
                                   written ? written.getInt() : 0)));
  });
  return before;
}

/// Only TMA and swizzles need whole lines. Each buffer of a kernel that has
/// neither gets back the alignment in `written`, and with it no padding.
static void unalignBuffers(ArrayRef<Operation *> kernels,
                           const DenseMap<Operation *, Attribute> &written) {
  llvm::MapVector<Operation *, bool> isNeeded;
  SymbolTableCollection symbols;
  for (Operation *kernel : kernels) {
    bool usesLines = holdsOp(kernel, [](Operation *op) {
      return isa_and_present<nvgpu::NVGPUDialect, NVVM::NVVMDialect>(
          op->getDialect());
    });
    kernel->walk([&](Operation *op) {
      auto swizzle = op->getAttrOfType<IntegerAttr>(shared::kSwizzleAttrName);
      if (Operation *buffer = swizzle ? getAllocation(op, symbols) : nullptr)
        isNeeded[buffer] |= usesLines || swizzle.getInt() != 0;
    });
  }
  for (auto [buffer, needs] : isNeeded)
    if (!needs && !isa<gpu::DynamicSharedMemoryOp>(buffer))
      buffer->setAttr("alignment", written.lookup(buffer));
}

/// A helper that is left cannot tell which threads call it.
static void lowerCopiesInHelpers(ModuleOp module,
                                 const tile::TileCode &tileCode) {
  for (Operation *copy : findCopies(module)) {
    if (llvm::none_of(copy->getOperandTypes(), isSharedMemory) ||
        getKernel(copy) || tileCode.contains(copy))
      continue;
    IndexBuilder b(copy->getLoc(), copy);
    emitRemark(copy->getLoc())
        << "an ordinary copy in each thread, because it is in a helper that is "
           "recursive, very large or also for other callers; move it into the "
           "kernel";
    emitWholeCopy(b, copy, /*mayOverlap=*/true);
    copy->erase();
  }
}

static LogicalResult lowerCopies(ModuleOp module, const Chip &chip,
                                 int64_t stages, Findings *swizzles,
                                 Findings *copies) {
  tile::TileCode tileCode(module);
  inlineHelpers(module, tileCode, needsWork);
  SmallVector<Operation *> kernels =
      findKernels(module, tileCode, shared::isCopy);
  std::vector<CopyPlan> plans;
  DenseSet<Operation *> refills;
  if (!kernels.empty()) {
    llvm::for_each(kernels, declareBuffers);
    if (failed(assignSwizzles(module, chip, {/*rewrite=*/true, swizzles})))
      return failure();
    DenseMap<Operation *, Attribute> alignments = alignBuffers(module);
    BufferAnalysis buffers(module);
    for (Operation *kernel : kernels)
      plans.push_back(planCopies(kernel, chip, stages, buffers));
    for (CopyPlan &plan : plans) {
      CopyCommons commons;
      for (CopyGroup &group : plan.groups) {
        report(group, chip, copies);
        emit(group, plan, commons, refills);
      }
    }
    unalignBuffers(kernels, alignments);
  }
  lowerCopiesInHelpers(module, tileCode);

  if (kernels = findKernels(module, tileCode, needsFences); !kernels.empty()) {
    BufferAnalysis buffers(module);
    // A kernel for too early a chip is refused later, in better words than the
    // verifier would find for its fences.
    for (Operation *kernel : kernels)
      if (getDeclaredChip(kernel).empty() || !findUnsupported(kernel, chip))
        orderAsyncOps(kernel, buffers, refills);
  }
  return success();
}

namespace {
struct CopyToTmaPass : laneflow::impl::CopyToTmaBase<CopyToTmaPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    tile::registerLayoutRules(registry);
  }

  LogicalResult run(const InferenceOptions &how) {
    ModuleOp module = getOperation();
    if (stages > kMaxStages)
      return emitError(module.getLoc())
             << "stages=" << stages.getValue() << " is too many; the limit is "
             << kMaxStages;
    auto find = [](Operation *op) {
      return needsWork(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    if (!module.walk(find).wasInterrupted())
      return success();
    FailureOr<const Chip *> target =
        resolveChip(module, chip.empty() && getDeclaredChip(module).empty()
                                ? "sm_90"
                                : chip.getValue());
    if (failed(target))
      return failure();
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
