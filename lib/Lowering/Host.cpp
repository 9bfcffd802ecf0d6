//===- Host.cpp - Host code to the LLVM dialect ---------------------------===//

#include "laneflow/Lowering/Host.h"
#include "Converted.h"
#include "DeviceMemory.h"
#include "Expansions.h"
#include "NarrowFloats.h"
#include "Nvgpu.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/Vector/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::laneflow;

LogicalResult laneflow::addLauncher(gpu::GPUFuncOp kernel, StringRef name,
                                    ArrayRef<int64_t> grid) {
  SmallVector<int64_t> sizes(grid);
  if (auto known = kernel.getKnownGridSize(); known && grid.empty())
    sizes.assign(known->begin(), known->end());
  if (sizes.empty())
    return emitError(kernel.getLoc())
           << "the grid of kernel @" << kernel.getName()
           << " is unknown; give it known_grid_size, or pass --grid X,Y,Z";
  if (!kernel.getKnownBlockSize())
    return emitError(kernel.getLoc())
           << "the block size of kernel @" << kernel.getName()
           << " is unknown; give it known_block_size";
  // The attribute promises a range of ids, which another grid would break.
  if (!grid.empty())
    kernel.removeKnownGridSizeAttr();
  llvm::append_range(sizes, *kernel.getKnownBlockSize());

  auto module = kernel->getParentOfType<ModuleOp>();
  IndexBuilder b(kernel.getLoc(), module.getContext());
  module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                  b.getUnitAttr());
  b.getContext()->loadDialect<func::FuncDialect>();
  auto function = func::FuncOp::create(b, name, kernel.getFunctionType());
  SymbolTable(module).insert(function);
  b.setInsertionPointToEnd(function.addEntryBlock());
  auto size =
      llvm::map_to_vector(sizes, [&](int64_t each) { return b.value(each); });
  gpu::LaunchFuncOp::create(b, kernel, {size[0], size[1], size[2]},
                            {size[3], size[4], size[5]}, Value(),
                            function.getArguments());
  func::ReturnOp::create(b);
  return success();
}

static void buildHostPipeline(OpPassManager &pm) {
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addNestedPass<func::FuncOp>(vector::createLowerVectorMultiReductionPass());
  pm.addPass(createConvertVectorToSCFPass());
  pm.addPass(memref::createExpandOpsPass());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(affine::createAffineExpandIndexOpsPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(math::createMathExpandOpsPass({{"fpowi", "clampf", "rsqrt"}}));
  pm.addPass(createConvertMathToLibmPass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addNestedPass<func::FuncOp>(createGpuAsyncRegionPass());
  pm.addPass(createConvertVectorToLLVMPass());

  pm.addPass(createGpuToLLVMConversionPass());
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

LogicalResult laneflow::convertHostCode(ModuleOp module) {
  MLIRContext *context = module.getContext();
  context->loadDialect<linalg::LinalgDialect, math::MathDialect>();
  IRRewriter rewriter(context);
  module.walk([&](Operation *op) {
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && function.isPublic())
      function->setAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName(),
                        rewriter.getUnitAttr());
    // Upstream calls a support library for copies that are not contiguous.
    auto isStrided = [](Type type) {
      return !cast<MemRefType>(type).getLayout().isIdentity();
    };
    if (auto copy = dyn_cast<memref::CopyOp>(op);
        copy &&
        llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<MemRefType>) &&
        llvm::any_of(copy->getOperandTypes(), isStrided)) {
      rewriter.setInsertionPoint(copy);
      rewriter.replaceOpWithNewOp<linalg::CopyOp>(copy, copy.getSource(),
                                                  copy.getTarget());
    }
  });
  expandMath(module);
  carryTF32AsF32(module);
  numberMemorySpaces(module, /*defaultIsGeneric=*/false);

  auto runPasses = [&](OpPassManager &passes) {
    PassManager pm(context);
    static_cast<OpPassManager &>(pm) = passes;
    return pm.run(module);
  };
  OpPassManager passes;
  buildHostPipeline(passes);
  if (failed(convertNvgpu(module, runPasses)) || failed(runPasses(passes)))
    return failure();
  return checkConverted(module, "the host", [](Operation *op) {
    return isa<gpu::BinaryOp, gpu::LaunchFuncOp>(op);
  });
}
