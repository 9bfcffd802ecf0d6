//===- Bufferize.cpp - From tensors to memrefs ----------------------------===//

#include "HostOps.h"
#include "laneflow/Lowering/Passes.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include <list>

using namespace mlir;
using namespace mlir::laneflow;

/// Upstream decomposes a softmax on tensors only.
static void decomposeSoftmax(RewriterBase &rewriter, linalg::SoftmaxOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value input = op.getInput(), output = op.getOutput();
  auto element = cast<FloatType>(getElementTypeOrSelf(output));
  AffineMap all = b.getMultiDimIdentityMap(op.getInputOperandRank());
  AffineMap row = all.dropResult(op.getDimension());
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(b, op.getLoc(), input);
  sizes.erase(sizes.begin() + op.getDimension());

  auto sweep =
      [&](ValueRange ins, Value out,
          function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> body) {
        auto mapOf = [&](Value value) {
          return value == input || value == output ? all : row;
        };
        auto maps = llvm::map_to_vector(ins, mapOf);
        maps.push_back(mapOf(out));
        SmallVector<utils::IteratorType> iterators(
            all.getNumDims(), utils::IteratorType::parallel);
        if (maps.back() != all)
          iterators[op.getDimension()] = utils::IteratorType::reduction;
        linalg::GenericOp::create(
            b, ins, out, maps, iterators,
            [&](OpBuilder &inner, Location loc, ValueRange args) {
              ImplicitLocOpBuilder scalar(loc, inner);
              linalg::YieldOp::create(scalar, body(scalar, args));
            });
      };
  auto makeRows = [&](const APFloat &first) -> Value {
    Value rows = memref::AllocOp::create(b, sizes, element);
    linalg::FillOp::create(
        b, ValueRange{arith::ConstantFloatOp::create(b, element, first)}, rows);
    return rows;
  };
  auto shiftedExp = [](ImplicitLocOpBuilder &scalar, ValueRange args) -> Value {
    return math::ExpOp::create(scalar,
                               arith::SubFOp::create(scalar, args[0], args[1]));
  };

  Value max =
      makeRows(APFloat::getInf(element.getFloatSemantics(), /*Negative=*/true));
  Value sum = makeRows(APFloat::getZero(element.getFloatSemantics()));
  sweep(input, max, [](ImplicitLocOpBuilder &scalar, ValueRange args) -> Value {
    return arith::MaxNumFOp::create(scalar, args[0], args[1]);
  });
  sweep({input, max}, sum,
        [&](ImplicitLocOpBuilder &scalar, ValueRange args) -> Value {
          return arith::AddFOp::create(scalar, shiftedExp(scalar, args),
                                       args[2]);
        });
  sweep({input, max, sum}, output,
        [&](ImplicitLocOpBuilder &scalar, ValueRange args) -> Value {
          return arith::DivFOp::create(scalar, shiftedExp(scalar, args),
                                       args[2]);
        });
  memref::DeallocOp::create(b, max);
  memref::DeallocOp::create(b, sum);
  rewriter.eraseOp(op);
}

static void buildBufferization(OpPassManager &pm, bool freeBuffers) {
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  pm.addPass(createConvertElementwiseToLinalgPass());
  pm.addPass(createConvertTensorToLinalgPass());
  pm.addPass(bufferization::createOneShotBufferizePass(options));
  if (freeBuffers)
    bufferization::buildBufferDeallocationPipeline(pm, {});
  pm.addPass(createConvertBufferizationToMemRefPass());
  pm.addPass(createCanonicalizerPass());
}

void laneflow::addBufferizationDialects(DialectRegistry &registry) {
  OpPassManager pm(ModuleOp::getOperationName());
  buildBufferization(pm, /*freeBuffers=*/true);
  pm.getDependentDialects(registry);
  registry.insert<linalg::LinalgDialect, math::MathDialect>();
}

static bool hasTensors(func::FuncOp function) {
  auto holdsOne = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<TensorType>);
  };
  return holdsOne(function.getArgumentTypes()) ||
         holdsOne(function.getResultTypes()) ||
         function
             .walk([&](Operation *op) {
               return WalkResult(failure(holdsOne(op->getResultTypes())));
             })
             .wasInterrupted();
}

/// The functions that no chain of calls, in either direction, joins to a
/// tensor.
static SmallVector<func::FuncOp> findApartFromTensors(ModuleOp module) {
  llvm::EquivalenceClasses<Attribute> chains;
  auto functions = module.getOps<func::FuncOp>();
  Attribute tensors = UnitAttr::get(module.getContext());
  chains.insert(tensors);
  for (func::FuncOp function : functions) {
    Attribute name = function.getNameAttr();
    chains.unionSets(name, hasTensors(function) ? tensors : name);
    function.walk([&](Operation *op) {
      if (auto call = dyn_cast<func::CallOp>(op))
        chains.unionSets(name, call.getCalleeAttr().getAttr());
      else if (auto address = dyn_cast<func::ConstantOp>(op))
        chains.unionSets(name, address.getValueAttr().getAttr());
    });
  }
  return llvm::filter_to_vector(functions, [&](func::FuncOp function) {
    return !chains.isEquivalent(function.getNameAttr(), tensors);
  });
}

namespace {
/// Makes a function a declaration while it lives.
class HiddenBody {
public:
  explicit HiddenBody(func::FuncOp function)
      : function(function), visibility(function.getSymVisibilityAttr()) {
    body.takeBody(function.getBody());
    function.setPrivate();
  }
  ~HiddenBody() {
    function.getBody().takeBody(body);
    function.setSymVisibilityAttr(visibility);
  }

private:
  func::FuncOp function;
  StringAttr visibility;
  Region body;
};
} // namespace

static LogicalResult
bufferizeTensors(ModuleOp module,
                 function_ref<LogicalResult(OpPassManager &)> runPasses) {
  // Deallocation would make the others return copies in the place of views.
  std::list<HiddenBody> hidden;
  for (func::FuncOp function : findApartFromTensors(module))
    hidden.emplace_back(function);
  OpPassManager pm(ModuleOp::getOperationName());
  buildBufferization(pm, findOnHost<memref::DeallocOp>(module).empty());
  return runPasses(pm);
}

LogicalResult
laneflow::bufferize(ModuleOp module,
                    function_ref<LogicalResult(OpPassManager &)> runPasses) {
  bool isNeeded = false;
  for (Operation *op : findOnHost<Operation *>(module)) {
    isNeeded |= takesTensors(op);
    // A tensor is a value, so the caller's array must not change.
    if (auto function = dyn_cast<FunctionOpInterface>(op);
        function && function.isPublic())
      for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isa<RankedTensorType>(type) &&
            !function.getArgAttr(number, "bufferization.writable"))
          function.setArgAttr(number, "bufferization.writable",
                              BoolAttr::get(op->getContext(), false));
  }
  // If these fail, bufferization names the op.
  IRRewriter rewriter(module.getContext());
  for (auto pack : findOnHost<linalg::PackOp>(module))
    (void)linalg::lowerPack(rewriter, pack);
  for (auto unpack : findOnHost<linalg::UnPackOp>(module))
    (void)linalg::lowerUnPack(rewriter, unpack);

  if (isNeeded && failed(bufferizeTensors(module, runPasses)))
    return failure();
  for (auto softmax : findOnHost<linalg::SoftmaxOp>(module))
    decomposeSoftmax(rewriter, softmax);
  return success();
}
