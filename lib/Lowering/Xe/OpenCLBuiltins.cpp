//===- OpenCLBuiltins.cpp - Calls of OpenCL C built-in functions ----------===//

#include "OpenCLBuiltins.h"
#include "Threads/Elements/Elementwise.h"
#include "Threads/Threads.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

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

/// The op is on f32 or f64 by now.
static void replaceMath(IndexBuilder &b, SymbolTable &symbols, Operation *op,
                        StringRef name) {
  auto scalar = [&](ValueRange operands) -> Value {
    Type type = operands.front().getType();
    return call(b, symbols, name,
                std::string(operands.size(), type.isF64() ? 'd' : 'f'),
                operands, type)
        ->getResult(0);
  };
  op->getResult(0).replaceAllUsesWith(
      mapElements(b, op->getOperands(), scalar));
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
      replaceMath(b, symbols, op, op->getName().stripDialect());
    else if (isa<arith::RemFOp>(op))
      replaceMath(b, symbols, op, "fmod");
    else
      return;
    op->erase();
  });
}

/// cl_intel_subgroup_matrix_multiply_accumulate calls signed bytes `i8`, and
/// passes unsigned ones in `ushort`s for A and in `uint`s for B.
static std::string nameByteProduct(LLVM::LLVMFuncOp function, bool isSignedA,
                                   bool isSignedB) {
  auto rows = dyn_cast<VectorType>(function.getFunctionType().getReturnType());
  std::string vector =
      rows && rows.getNumElements() > 1
          ? llvm::formatv("Dv{0}_", rows.getNumElements()).str()
          : "";
  return llvm::formatv(
      "_Z36intel_sub_group_{0}8_{1}8_matrix_mad_k32{2}{3}Dv8_{4}{5}",
      isSignedA ? 'i' : 'u', isSignedB ? 'i' : 'u', vector,
      isSignedA ? 's' : 't', isSignedB ? 'i' : 'j',
      // The Itanium ABI refers back to a vector type that it has spelled.
      isSignedB && vector == "Dv8_" ? "S0_" : vector + "i");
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
  llvm::Regex product("_([su])8_([su])8_matrix_mad_k32");
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (SmallVector<StringRef> signs;
        function.isExternal() && product.match(function.getName(), &signs))
      (void)symbols.rename(function, nameByteProduct(function, signs[1] == "s",
                                                     signs[2] == "s"));
}
