//===- OpenCLBuiltins.cpp - Calls of OpenCL C built-in functions ----------===//

#include "OpenCLBuiltins.h"
#include "Threads.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::laneflow;

/// `mangledArguments` is in the notation of the Itanium C++ ABI.
static Operation *call(IndexBuilder &b, SymbolTable &symbols, StringRef name,
                       StringRef mangledArguments, ValueRange arguments,
                       Type result) {
  std::string mangled =
      ("_Z" + Twine(name.size()) + name + mangledArguments).str();
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(mangled);
  if (!function) {
    OpBuilder detached(b.getContext());
    function = LLVM::LLVMFuncOp::create(
        detached, b.getLoc(), mangled,
        LLVM::LLVMFunctionType::get(
            result ? result : LLVM::LLVMVoidType::get(b.getContext()),
            llvm::to_vector(arguments.getTypes())));
    function.setCConv(LLVM::CConv::SPIR_FUNC);
    function.setConvergent(!result);
    function.setNoUnwind(true);
    symbols.insert(function);
  }
  auto op = LLVM::CallOp::create(b, function, arguments);
  op.setCConv(LLVM::CConv::SPIR_FUNC);
  op.setConvergent(!result);
  return op;
}

static void replaceMath(IndexBuilder &b, SymbolTable &symbols, Operation *op) {
  auto scalar = [&](ValueRange operands) -> Value {
    Type type = operands.front().getType();
    Type wide = type.isF64() ? type : b.getF32Type();
    auto arguments = llvm::map_to_vector(operands, [&](Value operand) {
      return type == wide ? operand
                          : arith::ExtFOp::create(b, wide, operand).getResult();
    });
    Value result = call(b, symbols, op->getName().stripDialect(),
                        std::string(arguments.size(), type.isF64() ? 'd' : 'f'),
                        arguments, wide)
                       ->getResult(0);
    return type == wide ? result : arith::TruncFOp::create(b, type, result);
  };

  Type type = op->getResult(0).getType();
  if (!isa<VectorType>(type))
    return op->replaceAllUsesWith(ValueRange{scalar(op->getOperands())});
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return vector::ToElementsOp::create(b, operand).getResults();
  });
  SmallVector<Value> results;
  for (size_t number : llvm::seq(operands.front().size()))
    results.push_back(scalar(llvm::map_to_vector(
        operands, [&](ValueRange all) { return all[number]; })));
  op->replaceAllUsesWith(vector::FromElementsOp::create(b, type, results));
}

void laneflow::callOpenCLBuiltins(gpu::GPUModuleOp module) {
  // OpenCL C 3.0, "Synchronization Functions": CLK_LOCAL_MEM_FENCE is 1 and
  // CLK_GLOBAL_MEM_FENCE is 2.
  constexpr int64_t kLocalAndGlobal = 3;
  using namespace math;
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    IndexBuilder b(op->getLoc(), op);
    if (isa<gpu::BarrierOp>(op))
      call(b, symbols,
           op->hasAttr(kSubgroupBarrierName) ? "sub_group_barrier" : "barrier",
           "j", b.integer(kLocalAndGlobal, 32), {});
    else if (isa<AcoshOp, AsinhOp, AtanhOp, CbrtOp, ErfOp, ErfcOp, ExpM1Op,
                 Log1pOp, RsqrtOp>(op))
      replaceMath(b, symbols, op);
    else if (isa<cf::AssertOp>(op))
      emitWarning(op->getLoc())
          << "cf.assert is dropped, as an OpenCL kernel cannot stop; store the "
             "condition and test it on the host";
    else
      return;
    op->erase();
  });
}

void laneflow::mendXeVMCalls(gpu::GPUModuleOp module) {
  // That of the longest OpenCL vector, long16.
  constexpr uint64_t kVectorAlignment = 128;
  module.walk([&](LLVM::AllocaOp alloca) {
    auto size = alloca.getArraySize().getDefiningOp<LLVM::ConstantOp>();
    if (!size)
      return;
    Block &entry = alloca->getParentRegion()->front();
    alloca->moveBefore(&entry, entry.begin());
    alloca.getArraySizeMutable().set(
        OpBuilder(alloca).clone(*size)->getResult(0));
    alloca.setAlignment(alloca.getAlignment().value_or(kVectorAlignment));
  });

  SymbolTable symbols(module);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    std::string name = function.getName().str();
    if (!function.isExternal() || !function.getName().contains("s8_"))
      continue;
    for (size_t at = 0; (at = name.find("_s8_")) != std::string::npos;)
      name[at + 1] = 'i';
    if (function.getName().contains("matrix_mad"))
      (void)symbols.rename(function, name);
  }
}
