//===- Tensors.cpp - Which buffer each tensor owns ------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::reference;

using bufferization::DeallocTensorOp;

static bool hasTensors(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), getTensorStandIn) ||
         llvm::any_of(op->getResultTypes(), getTensorStandIn);
}

/// Whether the op only hands its tensors on.
static bool passesOn(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>() ||
         isa<CallOpInterface, FunctionOpInterface, RegionBranchOpInterface>(op);
}

/// The iterations run in order, and carry the outputs.
static void expandForall(scf::ForallOp op) {
  IRRewriter rewriter(op);
  auto body = [&](OpBuilder &b, Location loc, ValueRange point,
                  ValueRange before) {
    IRMapping mapping;
    mapping.map(op.getInductionVars(), point);
    mapping.map(op.getRegionIterArgs(), before);
    for (Operation &each : op.getBody()->without_terminator())
      b.clone(each, mapping);
    auto get = [&](ArrayRef<OpFoldResult> mixed) {
      return llvm::map_to_vector(mixed, [&](OpFoldResult each) {
        auto value = dyn_cast<Value>(each);
        return value ? OpFoldResult(mapping.lookupOrDefault(value)) : each;
      });
    };
    for (auto insert :
         op.getTerminator().getBody()->getOps<tensor::ParallelInsertSliceOp>())
      mapping.map(
          insert.getDest(),
          tensor::InsertSliceOp::create(
              b, loc, mapping.lookupOrDefault(insert.getSource()),
              mapping.lookup(insert.getDest()), get(insert.getMixedOffsets()),
              get(insert.getMixedSizes()), get(insert.getMixedStrides())));
    return llvm::map_to_vector<6>(op.getRegionIterArgs(), [&](Value each) {
      return mapping.lookup(each);
    });
  };
  rewriter.replaceOp(
      op, scf::buildLoopNest(rewriter, op.getLoc(), op.getLowerBound(rewriter),
                             op.getUpperBound(rewriter), op.getStep(rewriter),
                             op.getOutputs(), body)
              .results);
}

/// StableHLO's bodies pass each scalar through a tensor.
static void unwrapScalar(tensor::FromElementsOp op) {
  if (op.getType().getRank() != 0)
    return;
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    if (isa<tensor::ExtractOp>(user)) {
      user->replaceAllUsesWith(op.getElements());
      user->erase();
    }
  }
  if (op->use_empty())
    op.erase();
}

/// Frees a tensor after its last use, unless another block may still need it.
static void findLastUse(Value tensor, LastUses &lastUses) {
  if (!isa<RankedTensorType>(tensor.getType()))
    return;
  Block *block = tensor.getParentBlock();
  Operation *last = tensor.getDefiningOp();
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    if (!user)
      return;
    if (!last || last->isBeforeInBlock(user)) {
      last = user;
      uses.clear();
    }
    if (last == user)
      uses.push_back(&use);
  }
  Operation *free = nullptr;
  if (!last || !last->hasTrait<OpTrait::IsTerminator>()) {
    auto b = OpBuilder::atBlockBegin(block);
    if (last)
      b.setInsertionPointAfter(last);
    free = DeallocTensorOp::create(b, tensor.getLoc(), tensor);
  }
  if (uses.size() == 1 ? uses[0]->getOwner() == last : !free)
    lastUses[uses[0]] = free;
}

/// Whether a call can only show its operands to the outside, which each run
/// would do again.
static bool isOutput(func::CallOp call) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      call, call.getCalleeAttr());
  return callee.isExternal() && call.getNumResults() == 0 &&
         (callee.getName().starts_with("printMemref") ||
          (call.getNumOperands() != 0 &&
           llvm::all_of(call.getOperandTypes(), llvm::IsaPred<TensorType>)));
}

static LogicalResult interpretFunction(FunctionOpInterface function,
                                       const Precision &precision) {
  SmallVector<Value> tensors, passed;
  auto visit = [&](function_ref<void(Operation *)> interpreted,
                   function_ref<void(Operation *)> passing) {
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      bool isLinalg = isa<linalg::LinalgOp, linalg::SoftmaxOp>(op) &&
                      !op->getParentOfType<gpu::LaunchOp>() &&
                      !op->getParentOfType<gpu::GPUModuleOp>();
      if (passesOn(op)) {
        passing(op);
      } else if (isLinalg || hasTensors(op) || isa<DeallocTensorOp>(op)) {
        interpreted(op);
        return WalkResult::skip();
      }
      return WalkResult::advance();
    });
  };
  visit([&](Operation *op) { llvm::append_range(tensors, op->getResults()); },
        [&](Operation *op) {
          llvm::append_range(passed, op->getResults());
          for (Region &region : op->getRegions())
            for (Block &block : region)
              llvm::append_range(passed, block.getArguments());
        });
  LastUses lastUses;
  for (Value tensor : llvm::concat<Value>(tensors, passed))
    findLastUse(tensor, lastUses);

  SmallVector<Operation *> ops;
  auto note = [&](Operation *op) { ops.push_back(op); };
  visit(note, note);
  for (Operation *op : ops) {
    TensorInterpreter interpreter(op, precision, lastUses);
    if (passesOn(op)) {
      for (OpOperand &operand : op->getOpOperands())
        if (getTensorStandIn(operand.get().getType()))
          operand.set(interpreter.take(operand));
      continue;
    }
    if (failed(interpreter.interpret(op)))
      return failure();
    for (OpOperand &operand : op->getOpOperands())
      lastUses.erase(&operand);
    op->erase();
  }
  adoptStandIns(function, passed, getTensorStandIn);
  return success();
}

/// Makes the entry take memrefs of the source's types.
static void wrapEntry(func::FuncOp entry, FunctionType source,
                      const Precision &precision) {
  std::string name = entry.getName().str();
  SymbolTable symbols(entry->getParentOp());
  (void)symbols.rename(entry, "laneflow.source");
  entry.setPrivate();
  ImplicitLocOpBuilder top(entry.getLoc(), entry);
  auto inputs = llvm::map_to_vector(source.getInputs(), [](Type type) -> Type {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor ? MemRefType::get(tensor.getShape(), tensor.getElementType())
                  : type;
  });
  auto outer = func::FuncOp::create(
      top, name, top.getFunctionType(inputs, entry.getResultTypes()));
  top.setInsertionPointToEnd(outer.addEntryBlock());
  auto exit = func::ReturnOp::create(top);
  LastUses none;
  TensorInterpreter b(exit, precision, none);
  Point arguments;
  for (auto [type, given] : llvm::zip(source.getInputs(), outer.getArguments()))
    arguments.push_back(isa<TensorType>(type)
                            ? b.fromMemory(given, cast<TensorType>(type))
                            : given);
  exit->setOperands(func::CallOp::create(b, entry, arguments).getResults());
}

LogicalResult reference::computeOnWholeTensors(func::FuncOp entry,
                                               const Precision &precision) {
  auto module = entry->getParentOfType<ModuleOp>();
  module.getContext()
      ->loadDialect<arith::ArithDialect, bufferization::BufferizationDialect,
                    cf::ControlFlowDialect, complex::ComplexDialect,
                    linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                    memref::MemRefDialect, scf::SCFDialect>();
  SmallVector<tensor::FromElementsOp> wrappers;
  module.walk([&](tensor::FromElementsOp op) { wrappers.push_back(op); });
  llvm::for_each(wrappers, unwrapScalar);
  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    auto call = dyn_cast<func::CallOp>(op);
    if (auto forall = dyn_cast<scf::ForallOp>(op); forall && hasTensors(op)) {
      expandForall(forall);
    } else if (auto global = dyn_cast<ml_program::GlobalOp>(op)) {
      if (auto type = dyn_cast<RankedTensorType>(global.getType()))
        rewriter.replaceOpWithNewOp<memref::GlobalOp>(
            op, global.getSymName(), rewriter.getStringAttr("private"),
            MemRefType::get(type.getShape(), type.getElementType()),
            global.getValue().value_or(rewriter.getUnitAttr()),
            !global.getIsMutable(), IntegerAttr());
    } else if (isa<DeallocTensorOp, gpu::PrintfOp, vector::PrintOp>(op) ||
               (call && isOutput(call))) {
      op->erase();
    }
  });

  FunctionType source = entry.getFunctionType();
  SmallVector<FunctionOpInterface> functions;
  module.walk([&](FunctionOpInterface each) { functions.push_back(each); });
  for (FunctionOpInterface function : functions) {
    bool takesTensors =
        llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                              function.getResultTypes()),
                     getTensorStandIn);
    if (!function.isExternal()) {
      if (failed(interpretFunction(function, precision)))
        return failure();
    } else if (takesTensors && function.symbolKnownUseEmpty(module)) {
      function.erase();
    } else if (takesTensors) {
      return emitError(function.getLoc())
             << "the reference cannot pass tensors to @" << function.getName()
             << ", which has no body; give it memrefs, or use laneflow run";
    }
  }
  // In a kernel, linalg is one thread's loops.
  module.walk([&](linalg::LinalgOp op) {
    rewriter.setInsertionPoint(op);
    if (llvm::any_of(llvm::make_pointer_range(*op.getBlock()), hasWideForm) &&
        succeeded(linalg::linalgOpToLoops(rewriter, op)))
      op.erase();
  });
  if (source != entry.getFunctionType())
    wrapEntry(entry, source, precision);
  return success();
}
