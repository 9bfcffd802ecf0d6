//===- ConvertDeviceCode.cpp - Per-thread code to the LLVM dialect --------===//

#include "Addresses.h"
#include "Branches.h"
#include "Converted.h"
#include "DeviceMemory.h"
#include "Elements/Elements.h"
#include "Elements/Elementwise.h"
#include "Elements/NarrowFloats.h"
#include "Expansions.h"
#include "NarrowIndices.h"
#include "Nvidia/Nvgpu.h"
#include "Nvidia/TensorMapParameters.h"
#include "SharedSize.h"
#include "Stages.h"
#include "Threads.h"
#include "Xe/Asserts.h"
#include "Xe/OpenCLBuiltins.h"
#include "laneflow/Lowering/Passes.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::laneflow {
#define GEN_PASS_DEF_CONVERTDEVICECODE
#include "laneflow/Lowering/Passes.h.inc"
} // namespace mlir::laneflow

using namespace mlir;
using namespace mlir::laneflow;

/// The driver's second sweep would only confirm the first.
static void foldOnce(gpu::GPUModuleOp module) {
  (void)applyPatternsGreedily(
      module, FrozenRewritePatternSet(),
      GreedyRewriteConfig().setMaxIterations(1).setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
}

/// Upstream would call a support library, which kernels do not have.
static void expandCopies(gpu::GPUModuleOp module) {
  module.walk([](memref::CopyOp copy) {
    IRRewriter rewriter(copy);
    if (llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<MemRefType>))
      rewriter.replaceOpWithNewOp<linalg::CopyOp>(copy, copy.getSource(),
                                                  copy.getTarget());
  });
}

/// Warps are consecutive threads (CUDA C++ Programming Guide, "SIMT
/// Architecture").
static void expandSubgroupIds(gpu::GPUModuleOp module, const Chip &chip) {
  // The size of a block bounds the registers that ptxas may give each thread.
  for (auto kernel : module.getOps<gpu::GPUFuncOp>())
    if (auto warps = kernel->getAttrOfType<IntegerAttr>(kSubgroupCountName))
      kernel->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                      Builder(kernel).getDenseI32ArrayAttr(
                          int32_t(warps.getInt() * chip.warpSize)));
  module.walk([&](gpu::SubgroupIdOp op) {
    IndexBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(b.value(b.div(getThreadNumber(b), chip.warpSize)));
    op.erase();
  });
}

/// PTX has exact instructions for these. Upstream would call libdevice, whose
/// square root is approximate. An `exp` that may be approximate is one `ex2`,
/// without the three instructions that keep results below 2^-126.
static void callIntrinsics(gpu::GPUModuleOp module) {
  using namespace math;
  rewriteEach(module, [](ImplicitLocOpBuilder &b, Operation *op) -> Values {
    if (auto exp = dyn_cast<ExpOp>(op);
        exp && exp.getType().isF32() &&
        bitEnumContainsAll(exp.getFastmath(), arith::FastMathFlags::afn)) {
      Value log2e = arith::ConstantOp::create(
          b, b.getF32FloatAttr(llvm::numbers::log2ef));
      Value power = arith::MulFOp::create(b, exp.getOperand(), log2e);
      return {LLVM::CallIntrinsicOp::create(
                  b, exp.getType(), b.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
                  power)
                  .getResult(0)};
    }
    if (!isa<AbsFOp, CeilOp, CopySignOp, FloorOp, FmaOp, RoundEvenOp, SqrtOp,
             TruncOp>(op))
      return {};
    StringAttr name = b.getStringAttr(
        "llvm." + (isa<AbsFOp>(op) ? "fabs" : op->getName().stripDialect()));
    return {mapElements(b, op->getOperands(), [&](ValueRange scalars) {
      return LLVM::CallIntrinsicOp::create(b, scalars[0].getType(), name,
                                           scalars)
          .getResult(0);
    })};
  });
}

/// Upstream drops it too, but warns of each.
static void dropNoAlias(gpu::GPUModuleOp module) {
  for (auto function : module.getOps<gpu::GPUFuncOp>())
    for (BlockArgument argument : function.getArguments())
      if (isa<BaseMemRefType>(argument.getType()))
        function.removeArgAttr(argument.getArgNumber(),
                               LLVM::LLVMDialect::getNoAliasAttrName());
}

LogicalResult
laneflow::checkConverted(Operation *module, StringRef target,
                         function_ref<bool(Operation *)> isAllowed) {
  Operation *culprit = nullptr;
  module->getRegion(0).walk([&](Operation *op) {
    bool isConverted =
        isa_and_present<LLVM::LLVMDialect>(op->getDialect()) || isAllowed(op);
    // A cast that is left over only stands beside the op that is to blame.
    if (!isConverted && (!culprit || isa<UnrealizedConversionCastOp>(culprit)))
      culprit = op;
  });
  if (!culprit)
    return success();
  return emitError(culprit->getLoc())
         << "'" << culprit->getName() << "' has no lowering for " << target
         << "; rewrite it with arith, math, memref, vector and scf ops";
}

namespace {
struct ConvertDeviceCodePass
    : laneflow::impl::ConvertDeviceCodeBase<ConvertDeviceCodePass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager pm(gpu::GPUModuleOp::getOperationName());
    for (Stage stage :
         {getSimplification(), getLaneLowering(), getConversion(Vendor::Intel),
          getConversion(Vendor::Nvidia)})
      for (const Step &step : stage)
        step.add(pm);
    pm.addPass(createConvertNVGPUToNVVMPass());
    pm.getDependentDialects(registry);
    registry.insert<math::MathDialect, NVVM::NVVMDialect>();
  }

  LogicalResult convert(gpu::GPUModuleOp module, const Chip &chip) {
    auto runStage = [&](Stage stage) {
      return success(llvm::all_of(stage, [&](const Step &step) {
        if (step.isFor && !holdsOp(module, step.isFor))
          return true;
        OpPassManager pm(gpu::GPUModuleOp::getOperationName());
        step.add(pm);
        return succeeded(runPipeline(pm, module));
      }));
    };
    RewritePatternSet patterns(&getContext());
    populateGpuAllReducePatterns(patterns);
    populateGpuGlobalIdPatterns(patterns);
    SmallVector<Operation *> composite;
    module.walk([&](Operation *op) {
      if (isa<gpu::GlobalIdOp>(op) ||
          (isa<gpu::AllReduceOp>(op) && !chip.isIntel()))
        composite.push_back(op);
    });
    (void)applyOpPatternsGreedily(composite, std::move(patterns));

    if (!chip.isIntel())
      expandSubgroupIds(module, chip);
    expandCopies(module);
    expandComplexCasts(module);
    expandDynamicReshapes(module);
    foldOnce(module);
    if (failed(checkInstructions(module, chip)) ||
        failed(runStage(getSimplification())) ||
        failed(checkElementTypes(module, chip)) ||
        failed(placeBuffers(module, chip)))
      return failure();
    expandMaskedAccesses(module);
    narrowIndices(module);
    if (!chip.isIntel() && failed(convertNvgpu(module, [&](OpPassManager &pm) {
          return runPipeline(pm, module);
        })))
      return failure();
    if (chip.isIntel() && failed(runStage(getLaneLowering())))
      return failure();
    numberMemorySpaces(module, /*defaultIsGeneric=*/chip.isIntel());
    legalizeElements(module, &chip);
    dropNoAlias(module);
    if (!chip.isIntel())
      callIntrinsics(module);
    if (chip.isIntel()) {
      markAsserts(module);
      callOpenCLBuiltins(module);
      carryBF16AsI16(module);
      for (auto function : module.getOps<FunctionOpInterface>())
        if (!function.isExternal())
          function->setAttr("intel_reqd_sub_group_size",
                            Builder(module).getI32IntegerAttr(chip.warpSize));
    }
    lowerBranches(module);
    bool stepsBackward = mayStepBackward(module);
    if (failed(runStage(getConversion(chip.vendor))))
      return failure();
    if (stepsBackward)
      allowBackwardSteps(module);
    if (chip.isIntel()) {
      stopAfterFailedAsserts(module);
      numberPrivatePointers(module);
      mendXeVMCalls(module);
    }
    declareGridConstants(module);
    packSharedMemory(module);
    return checkConverted(module, chip.name, [&](Operation *op) {
      return !chip.isIntel() && isa<NVVM::NVVMDialect>(op->getDialect());
    });
  }

  void runOnOperation() override {
    FailureOr<const Chip *> chip = resolveChip(getOperation(), {});
    if (failed(chip) || failed(convert(getOperation(), **chip)))
      signalPassFailure();
  }
};
} // namespace
