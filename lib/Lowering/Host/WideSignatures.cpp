//===- WideSignatures.cpp - Functions of very many values -----------------===//

#include "WideSignatures.h"
#include "RuntimeCalls.h"
#include "laneflow/Dataflow/CallGraph.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::laneflow;

static constexpr unsigned kManyResults = 8, kManyParameters = 32;

static Value recast(RuntimeCalls &b, Value value, Type type) {
  return type == value.getType()
             ? value
             : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

/// Each use loads the descriptor anew, so that none lives long.
static void passParameters(RuntimeCalls &b, func::FuncOp function,
                           ArrayRef<Operation *> sites,
                           const LLVMTypeConverter &converter) {
  for (BlockArgument parameter : function.getArguments()) {
    auto type = dyn_cast<MemRefType>(parameter.getType());
    Type descriptor = type ? converter.convertType(type) : Type();
    if (!descriptor)
      continue;
    parameter.setType(b.getPointerType());
    for (OpOperand *use :
         llvm::to_vector(llvm::make_pointer_range(parameter.getUses()))) {
      b.moveTo(use->getOwner());
      use->set(recast(b, LLVM::LoadOp::create(b, descriptor, parameter), type));
    }
    for (Operation *site : sites) {
      b.moveTo(site);
      OpOperand &operand = site->getOpOperand(parameter.getArgNumber());
      Value room = b.reserveStack(descriptor, alignof(void *));
      LLVM::StoreOp::create(b, recast(b, operand.get(), descriptor), room);
      operand.set(room);
    }
  }
  function.removeArgAttrsAttr();
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     function.getResultTypes()));
}

/// `fields` are the results in the LLVM dialect. Returns their bytes.
static int64_t passResults(RuntimeCalls &b, func::FuncOp function,
                           ArrayRef<Operation *> sites, ArrayRef<Type> fields) {
  DataLayout layout = DataLayout::closest(function);
  SmallVector<int32_t> offsets;
  uint64_t bytes = 0;
  for (Type field : fields) {
    // As in C, a descriptor or a complex number is aligned as its first field.
    auto record = dyn_cast<LLVM::LLVMStructType>(field);
    bytes = llvm::alignTo(bytes, llvm::bit_ceil<uint64_t>(layout.getTypeSize(
                                     record ? record.getBody()[0] : field)));
    offsets.push_back(int32_t(bytes));
    bytes += layout.getTypeSize(field);
  }
  auto locate = [&](Value room, int32_t offset) {
    return LLVM::GEPOp::create(b, b.getPointerType(), b.getI8Type(), room,
                               ArrayRef<LLVM::GEPArg>{offset});
  };

  function.removeResAttrsAttr();
  function.setType(b.getFunctionType(function.getArgumentTypes(), {}));
  (void)function.insertArgument(0, b.getPointerType(), {}, function.getLoc());
  for (auto exit : function.getOps<func::ReturnOp>()) {
    b.moveTo(exit);
    for (auto [result, field, offset] :
         llvm::zip(exit.getOperands(), fields, offsets)) {
      Value address = locate(function.getArgument(0), offset);
      LLVM::StoreOp::create(b, recast(b, result, field), address);
    }
    exit->setOperands({});
  }
  for (Operation *site : sites) {
    b.moveTo(site);
    SmallVector<Value> operands = {
        b.reserveStack(LLVM::LLVMArrayType::get(b.getI8Type(), bytes),
                       alignof(std::max_align_t))};
    llvm::append_range(operands, site->getOperands());
    func::CallOp::create(b, function, operands);
    for (auto [result, field, offset] :
         llvm::zip(site->getResults(), fields, offsets))
      result.replaceAllUsesWith(
          recast(b, LLVM::LoadOp::create(b, field, locate(operands[0], offset)),
                 result.getType()));
    site->erase();
  }
  return int64_t(bytes);
}

DenseMap<Operation *, int64_t> laneflow::passThroughMemory(ModuleOp module) {
  DenseMap<Operation *, int64_t> sizes;
  CallGraph calls(module, [](Type) { return false; });
  LLVMTypeConverter converter(module.getContext());
  RuntimeCalls b(module);
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal() || calls.isPassedAround(function))
      continue;
    if (function.getNumArguments() > kManyParameters)
      passParameters(b, function, calls.getCallers(function), converter);
    // An unranked result must be copied off the stack, which upstream does.
    if (SmallVector<Type> fields;
        function.getNumResults() > kManyResults &&
        llvm::none_of(function.getResultTypes(),
                      llvm::IsaPred<UnrankedMemRefType>) &&
        succeeded(converter.convertTypes(function.getResultTypes(), fields)))
      sizes[function] =
          passResults(b, function, calls.getCallers(function), fields);
  }
  return sizes;
}
