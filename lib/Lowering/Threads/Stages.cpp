//===- Stages.cpp - Upstream's passes on thread code ----------------------===//

#include "Stages.h"
#include "Elements/Elements.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/Passes.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::laneflow;

template <typename DialectT>
static bool isIn(Operation *op) {
  return isa_and_present<DialectT>(op->getDialect());
}

template <typename... OpTs>
static bool isOneOf(Operation *op) {
  return isa<OpTs...>(op);
}

/// The vector ops that distribution makes need no pass of their own, as the
/// conversion for the vendor takes them along.
static bool needsVectorPasses(Operation *op) {
  auto hasOtherRank = [](Type type) {
    auto vector = dyn_cast<VectorType>(type);
    return vector && vector.getRank() != 1;
  };
  return isIn<vector::VectorDialect>(op) &&
         (!isa<vector::BitCastOp, vector::FromElementsOp, vector::ToElementsOp>(
              op) ||
          llvm::any_of(op->getOperandTypes(), hasOtherRank) ||
          llvm::any_of(op->getResultTypes(), hasOtherRank));
}

Stage laneflow::getSimplification() {
  static const std::initializer_list<Step> steps = {
      {isIn<linalg::LinalgDialect>,
       [](auto &pm) { pm.addPass(createConvertLinalgToLoopsPass()); }},
      {isOneOf<vector::MultiDimReductionOp>,
       [](OpPassManager &pm) {
         pm.addNestedPass<func::FuncOp>(
             vector::createLowerVectorMultiReductionPass());
       }},
      {isOneOf<VectorTransferOpInterface, vector::PrintOp>,
       [](auto &pm) {
         pm.addPass(createConvertVectorToSCFPass(
             VectorTransferToSCFOptions().enableFullUnroll()));
       }},
      {isOneOf<ViewLikeOpInterface, memref::TransposeOp>,
       [](auto &pm) {
         pm.addPass(memref::createFoldMemRefAliasOpsPass());
         pm.addPass(memref::createExpandOpsPass());
         pm.addPass(memref::createExpandStridedMetadataPass());
       }},
      {isOneOf<affine::AffineDelinearizeIndexOp,
               affine::AffineLinearizeIndexOp>,
       [](auto &pm) { pm.addPass(affine::createAffineExpandIndexOpsPass()); }},
      {isIn<affine::AffineDialect>,
       [](auto &pm) { pm.addPass(createLowerAffinePass()); }},
      {isIn<complex::ComplexDialect>, buildComplexExpansion},
      {nullptr, [](auto &pm) {
         pm.addPass(createCSEPass());
         pm.addPass(createLoopInvariantCodeMotionPass());
       }}};
  return steps;
}

/// The pass mangles memrefs in scf ops, so it must not run on other code.
Stage laneflow::getLaneLowering() {
  static const Step step = {isIn<xegpu::XeGPUDialect>, [](auto &pm) {
                              pm.addPass(createConvertXeGPUToXeVMPass());
                            }};
  return step;
}

Stage laneflow::getConversion(Vendor vendor) {
  static const Step branches = {isIn<scf::SCFDialect>,
                                [](auto &pm) {
                                  pm.addPass(createSCFToControlFlowPass());
                                }},
                    vectors = {needsVectorPasses,
                               [](auto &pm) {
                                 pm.addPass(createConvertVectorToLLVMPass());
                               }},
                    casts = {nullptr, [](auto &pm) {
                               pm.addPass(createReconcileUnrealizedCastsPass());
                             }};
  static const std::initializer_list<Step>
      intel = {branches,
               vectors,
               {nullptr,
                [](OpPassManager &pm) {
                  // The next pass converts block arguments but not the branches
                  // to them, and shuffles only inside an llvm.func.
                  pm.addPass(createConvertToLLVMPass({{"cf", "func"}}));
                  pm.addPass(createConvertGpuOpsToLLVMSPVOps(
                      {/*use64bitIndex=*/true}));
                  pm.addPass(createConvertXeVMToLLVMPass());
                  pm.addPass(createConvertToLLVMPass());
                }},
               casts},
      nvidia = {branches,
                vectors,
                {nullptr,
                 [](auto &pm) { pm.addPass(createConvertGpuOpsToNVVMOps()); }},
                {isIn<math::MathDialect>,
                 [](auto &pm) { pm.addPass(createConvertMathToLLVMPass()); }},
                casts};
  return vendor == Vendor::Intel ? intel : nvidia;
}
