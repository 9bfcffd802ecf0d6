//===- Modules.cpp - Targets and grouping of gpu.modules ------------------===//

#include "laneflow/Lowering/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/XeVMDialect.h"

namespace mlir::laneflow {
#define GEN_PASS_DEF_SETTARGET
#define GEN_PASS_DEF_MERGEGPUMODULES
#include "laneflow/Lowering/Passes.h.inc"
} // namespace mlir::laneflow

using namespace mlir;
using namespace mlir::laneflow;

/// Keeps the flags and libraries of a target that is already for this vendor.
static Attribute makeTarget(gpu::GPUModuleOp module, const Chip &chip) {
  MLIRContext *context = module.getContext();
  ArrayAttr targets = module.getTargetsAttr();
  Attribute old = targets && !targets.empty() ? targets[0] : Attribute();
  if (chip.isIntel())
    return xevm::XeVMTargetAttr::get(context, 2, "spirv64-unknown-unknown",
                                     chip.name);
  // PTX ISA 8.0 is the first with sm_90a.
  auto nvvm = dyn_cast_if_present<NVVM::NVVMTargetAttr>(old);
  return NVVM::NVVMTargetAttr::get(context, 3, "nvptx64-nvidia-cuda", chip.name,
                                   "+ptx80", nvvm ? nvvm.getFlags() : nullptr,
                                   nvvm ? nvvm.getLink() : nullptr);
}

/// Outlining would drop the mark, and each thread would compute whole tiles.
static WalkResult refuseMark(gpu::LaunchOp launch) {
  if (!launch->hasAttr(tile::kTileKernelName))
    return WalkResult::advance();
  return emitError(launch.getLoc())
         << "'gpu.launch' cannot be marked " << tile::kTileKernelName
         << "; outline it with --gpu-kernel-outlining, and mark the gpu.func";
}

/// Gives `merged` the version of PTX and the libraries that `module` needs.
static void mergeTargets(gpu::GPUModuleOp merged, gpu::GPUModuleOp module) {
  auto getTarget = [](gpu::GPUModuleOp each) {
    ArrayAttr all = each.getTargetsAttr();
    return all && all.size() == 1 ? dyn_cast<NVVM::NVVMTargetAttr>(all[0])
                                  : nullptr;
  };
  NVVM::NVVMTargetAttr ours = getTarget(merged), theirs = getTarget(module);
  if (!ours || !theirs || ours == theirs)
    return;
  SetVector<Attribute> libraries;
  for (ArrayAttr link : {ours.getLink(), theirs.getLink()})
    if (link)
      libraries.insert_range(link);
  bool isOlder = ours.getFeatures().compare_numeric(theirs.getFeatures()) < 0;
  Builder b(merged);
  merged.setTargetsAttr(b.getArrayAttr(NVVM::NVVMTargetAttr::get(
      b.getContext(), ours.getO(), ours.getTriple(), ours.getChip(),
      (isOlder ? theirs : ours).getFeatures(), ours.getFlags(),
      libraries.empty() ? nullptr : b.getArrayAttr(libraries.getArrayRef()))));
}

namespace {
struct SetTargetPass : laneflow::impl::SetTargetBase<SetTargetPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp root = getOperation();
    if (root.walk(refuseMark).wasInterrupted())
      return signalPassFailure();
    std::optional<Vendor> wanted;
    if (!vendor.empty())
      wanted = vendor == "intel" ? Vendor::Intel : Vendor::Nvidia;
    StringRef name = chip;
    if (name.empty() && wanted == Vendor::Nvidia &&
        getDeclaredChip(root).empty())
      name = "sm_90";

    // With no chip named anywhere, a gpu.module is the better place to say so.
    auto modules = root.getOps<gpu::GPUModuleOp>();
    bool isSilent =
        name.empty() && getDeclaredChip(root).empty() && !modules.empty();
    FailureOr<const Chip *> target = resolveChip(
        isSilent ? (*modules.begin()).getOperation() : root.getOperation(),
        name, wanted);
    if (failed(target))
      return signalPassFailure();
    root->setAttr(kChipAttrName,
                  StringAttr::get(&getContext(), (*target)->name));

    for (gpu::GPUModuleOp module : modules) {
      FailureOr<const Chip *> own = target;
      if (name.empty() && !getDeclaredChip(module).empty())
        own = resolveChip(module, {}, (*target)->vendor);
      if (failed(own))
        return signalPassFailure();
      module.setTargetsAttr(
          ArrayAttr::get(&getContext(), makeTarget(module, **own)));
    }
  }
};

struct MergeGPUModulesPass
    : laneflow::impl::MergeGPUModulesBase<MergeGPUModulesPass> {
  void runOnOperation() override {
    auto modules = llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>());
    if (modules.size() < 2)
      return;
    gpu::GPUModuleOp merged = modules.front();
    SymbolTable mergedTable(merged);
    DenseMap<Attribute, SymbolRefAttr> kernels;

    for (gpu::GPUModuleOp module : llvm::drop_begin(modules)) {
      StringRef chip = getDeclaredChip(module), first = getDeclaredChip(merged);
      if (!chip.empty() && !first.empty() && chip != first) {
        emitError(module.getLoc())
            << "this gpu.module is for " << chip << " and another is for "
            << first << "; choose one chip with --target";
        return signalPassFailure();
      }

      mergeTargets(merged, module);

      SymbolTable table(module);
      for (auto symbol :
           llvm::make_early_inc_range(module.getOps<SymbolOpInterface>())) {
        auto before = SymbolRefAttr::get(module.getNameAttr(),
                                         SymbolRefAttr::get(symbol));
        if (mergedTable.lookup(symbol.getName())) {
          if (auto function = dyn_cast<FunctionOpInterface>(*symbol);
              function && function.isExternal()) {
            table.erase(symbol);
            continue;
          }
          if (failed(table.renameToUnique(symbol, &mergedTable)))
            return signalPassFailure();
        }
        auto after = SymbolRefAttr::get(merged.getNameAttr(),
                                        SymbolRefAttr::get(symbol));
        kernels[before] = after;
      }
      for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
        op.moveBefore(merged.getBody(), merged.getBody()->end());
        if (isa<SymbolOpInterface>(op))
          mergedTable.insert(&op);
      }
      module.erase();
    }
    getOperation().walk([&](gpu::LaunchFuncOp launch) {
      if (SymbolRefAttr moved = kernels.lookup(launch.getKernel()))
        launch.setKernelAttr(moved);
    });
  }
};
} // namespace
