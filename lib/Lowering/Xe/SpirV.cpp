//===- SpirV.cpp - LLVM-dialect kernels as SPIR-V -------------------------===//
//
// OpenCL has vectors of 2, 3, 4, 8 and 16 elements only, and LLVM's SPIR-V back
// end aborts or emits invalid code for others. So all vector code is split into
// scalars here, except for the operands of built-in functions. Intel's compiler
// works on scalars anyway, and optimizes again, so little else is run.
//
//===----------------------------------------------------------------------===//

#include "SpirV.h"
#include "Host/LLVMPasses.h"
#include "SpirVSteps.h"
#include "Threads/Threads.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/SCCP.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace mlir;
using namespace mlir::laneflow;

static bool isIllegalVector(llvm::Type *type) {
  auto *vector = dyn_cast<llvm::FixedVectorType>(type);
  return vector &&
         !llvm::is_contained({2U, 3U, 4U, 8U, 16U}, vector->getNumElements());
}

/// Calls `visit` with the path to each scalar or vector in a type.
static void
forEachLeaf(llvm::Type *type, SmallVector<unsigned> path,
            function_ref<void(llvm::Type *, ArrayRef<unsigned>)> visit) {
  if (!type->isAggregateType())
    return visit(type, path);
  path.push_back(0);
  for (uint64_t count = type->isArrayTy() ? type->getArrayNumElements()
                                          : type->getStructNumElements();
       path.back() < count; ++path.back())
    forEachLeaf(llvm::ExtractValueInst::getIndexedType(type, path.back()), path,
                visit);
}

/// One step from the whole aggregate, which later folds with what was inserted.
static llvm::Value *extractLeaf(llvm::IRBuilder<> &b, llvm::Value *value,
                                ArrayRef<unsigned> path) {
  auto *part = dyn_cast<llvm::ExtractValueInst>(value);
  if (!part)
    return b.CreateExtractValue(value, path);
  SmallVector<unsigned> whole(part->getIndices());
  llvm::append_range(whole, path);
  return extractLeaf(b, part->getAggregateOperand(), whole);
}

/// Stores `value`, or if that is null returns what it loads. In memory,
/// booleans are bytes and pointers are integers, as SPIR-V gives neither a
/// plain layout.
static llvm::Value *move(llvm::IRBuilder<> &b, llvm::Type *type,
                         llvm::Value *pointer, llvm::Value *value) {
  llvm::Value *whole = llvm::PoisonValue::get(type);
  if (auto *vector = dyn_cast<llvm::FixedVectorType>(type)) {
    llvm::Type *element = vector->getElementType();
    for (unsigned i : llvm::seq(vector->getNumElements())) {
      llvm::Value *moved =
          move(b, element, b.CreateConstGEP1_32(element, pointer, i),
               value ? b.CreateExtractElement(value, i) : nullptr);
      whole = value ? whole : b.CreateInsertElement(whole, moved, i);
    }
    return whole;
  }
  if (type->isAggregateType()) {
    forEachLeaf(type, {}, [&](llvm::Type *leaf, ArrayRef<unsigned> path) {
      SmallVector<llvm::Value *> indices = {b.getInt32(0)};
      for (unsigned index : path)
        indices.push_back(b.getInt32(index));
      llvm::Value *moved = move(b, leaf, b.CreateGEP(type, pointer, indices),
                                value ? extractLeaf(b, value, path) : nullptr);
      whole = value ? whole : b.CreateInsertValue(whole, moved, path);
    });
    return whole;
  }
  bool isBoolean = type->isIntegerTy(1);
  llvm::Type *stored = isBoolean             ? b.getInt8Ty()
                       : type->isPointerTy() ? b.getInt64Ty()
                                             : type;
  if (value)
    return b.CreateStore(isBoolean ? b.CreateZExt(value, stored)
                                   : b.CreateBitOrPointerCast(value, stored),
                         pointer);
  llvm::Value *loaded = b.CreateLoad(stored, pointer);
  return isBoolean ? b.CreateTrunc(loaded, type)
                   : b.CreateBitOrPointerCast(loaded, type);
}

static void splitAccess(llvm::Instruction *access) {
  llvm::Type *type = llvm::getLoadStoreType(access);
  if (!isIllegalVector(type) && !type->isIntOrIntVectorTy(1) &&
      !type->isAggregateType())
    return;
  llvm::IRBuilder<> b(access);
  auto *store = dyn_cast<llvm::StoreInst>(access);
  llvm::Value *loaded = move(b, type, llvm::getLoadStorePointerOperand(access),
                             store ? store->getValueOperand() : nullptr);
  if (!store)
    access->replaceAllUsesWith(loaded);
  access->eraseFromParent();
}

/// Merges a memref descriptor, or any other aggregate, field by field.
static void splitMerge(llvm::Instruction *merge) {
  if (!merge->getType()->isAggregateType())
    return;
  auto *phi = dyn_cast<llvm::PHINode>(merge);
  llvm::IRBuilder<> after(merge->getParent(),
                          phi ? phi->getParent()->getFirstInsertionPt()
                              : std::next(merge->getIterator()));
  llvm::Value *whole = llvm::PoisonValue::get(merge->getType());
  forEachLeaf(
      merge->getType(), {}, [&](llvm::Type *leaf, ArrayRef<unsigned> path) {
        llvm::Instruction *field = merge->clone();
        field->mutateType(leaf);
        field->insertBefore(merge->getIterator());
        for (llvm::Use &use :
             llvm::drop_begin(field->operands(), phi ? 0 : 1)) {
          llvm::IRBuilder<> b(
              phi ? phi->getIncomingBlock(use.getOperandNo())->getTerminator()
                  : field);
          use.set(extractLeaf(b, use.get(), path));
        }
        whole = after.CreateInsertValue(whole, field, path);
      });
  merge->replaceAllUsesWith(whole);
  merge->eraseFromParent();
}

/// SPIR-V allocates one object, which may be an array, but not a count of them.
static void allocateAsArray(llvm::AllocaInst *alloca) {
  auto *count = dyn_cast<llvm::ConstantInt>(alloca->getArraySize());
  if (!count || !alloca->isArrayAllocation())
    return;
  llvm::IRBuilder<> b(alloca);
  llvm::Type *element = alloca->getAllocatedType();
  auto *type = llvm::ArrayType::get(
      element->isIntegerTy(1) ? b.getInt8Ty() : element, count->getZExtValue());
  llvm::AllocaInst *array = b.CreateAlloca(type);
  array->setAlignment(std::max(alloca->getAlign(), array->getAlign()));
  alloca->replaceAllUsesWith(array);
  alloca->eraseFromParent();
}

/// The back end keeps the alignment of a stack slot in a signed byte, which
/// turns 128 into 4294967168. No access may claim more than its slot has.
static void limitAlignment(llvm::Instruction &instruction) {
  llvm::TypeSwitch<llvm::Instruction *>(&instruction)
      .Case<llvm::AllocaInst, llvm::LoadInst, llvm::StoreInst>([](auto *op) {
        op->setAlignment(std::min(op->getAlign(), llvm::Align(64)));
      });
}

/// The back end folds an extension of a truncation into a mask of the wrong
/// width, so this folds it first.
static void maskTruncated(llvm::Instruction &extension) {
  if (!isa<llvm::ZExtInst>(extension) ||
      !isa<llvm::TruncInst>(extension.getOperand(0)))
    return;
  llvm::Value *source = extension.getOperand(0);
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(
      source->getType()->getScalarSizeInBits());
  while (auto *truncation = dyn_cast<llvm::TruncInst>(source))
    source = truncation->getOperand(0);
  llvm::IRBuilder<> b(&extension);
  extension.replaceAllUsesWith(
      b.CreateAnd(b.CreateZExtOrTrunc(source, extension.getType()), mask));
  extension.eraseFromParent();
}

/// The scalarizer leaves bitcasts of constant vectors, on which the back end
/// aborts.
static void foldConstants(llvm::Instruction &instruction) {
  for (llvm::Use &use : instruction.operands())
    if (isa<llvm::ConstantExpr, llvm::ConstantVector>(use.get()) &&
        !use->getType()->isPtrOrPtrVectorTy())
      use.set(llvm::ConstantFoldConstant(cast<llvm::Constant>(use.get()),
                                         instruction.getDataLayout()));
}

/// Passes illegal vectors, and results that hold any, through the stack.
static void legalizeSignature(llvm::Function *old) {
  llvm::Type *result = old->getReturnType();
  bool hasOutput = isIllegalVector(result) ||
                   llvm::any_of(result->subtypes(), isIllegalVector);
  if (old->isDeclaration() ||
      (!hasOutput &&
       llvm::none_of(old->getFunctionType()->params(), isIllegalVector)))
    return;
  llvm::IRBuilder<> b(old->getContext());
  auto parameters = llvm::map_to_vector(
      old->getFunctionType()->params(), [&](llvm::Type *type) {
        return isIllegalVector(type) ? b.getPtrTy() : type;
      });
  if (hasOutput)
    parameters.push_back(b.getPtrTy());
  auto *function = llvm::Function::Create(
      llvm::FunctionType::get(hasOutput ? b.getVoidTy() : result, parameters,
                              false),
      old->getLinkage(), "", old->getParent());
  function->takeName(old);
  function->setCallingConv(old->getCallingConv());
  function->splice(function->begin(), old);

  b.SetInsertPointPastAllocas(function);
  for (auto [before, after] : llvm::zip(old->args(), function->args()))
    before.replaceAllUsesWith(isIllegalVector(before.getType())
                                  ? b.CreateLoad(before.getType(), &after)
                                  : static_cast<llvm::Value *>(&after));
  for (llvm::BasicBlock &block : *function) {
    auto *exit = dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (!exit || !hasOutput)
      continue;
    b.SetInsertPoint(exit);
    b.CreateStore(exit->getReturnValue(), std::prev(function->arg_end()));
    b.CreateRetVoid();
    exit->eraseFromParent();
  }

  for (llvm::User *user : llvm::make_early_inc_range(old->users())) {
    auto *call = cast<llvm::CallInst>(user);
    auto allocate = [&](llvm::Type *type) {
      llvm::IRBuilder<> entry(&call->getFunction()->front().front());
      // The back end takes the first access to be of the array's element type.
      llvm::Type *first = type;
      while (first->getNumContainedTypes() != 0)
        first = first->getContainedType(0);
      first = first->isIntegerTy(1)  ? b.getInt8Ty()
              : first->isPointerTy() ? b.getInt64Ty()
                                     : first;
      const llvm::DataLayout &layout = old->getDataLayout();
      auto *vector = dyn_cast<llvm::FixedVectorType>(type);
      llvm::AllocaInst *slot = entry.CreateAlloca(llvm::ArrayType::get(
          first, vector ? vector->getNumElements()
                        : llvm::divideCeil(layout.getTypeAllocSize(type),
                                           layout.getTypeAllocSize(first))));
      slot->setAlignment(llvm::Align(8));
      return slot;
    };
    b.SetInsertPoint(call);
    SmallVector<llvm::Value *> arguments(call->args());
    for (llvm::Value *&argument : arguments)
      if (llvm::Value *value = argument; isIllegalVector(value->getType()))
        b.CreateStore(value, argument = allocate(value->getType()));
    if (hasOutput)
      arguments.push_back(allocate(result));
    llvm::CallInst *next = b.CreateCall(function, arguments);
    next->setCallingConv(function->getCallingConv());
    call->replaceAllUsesWith(
        hasOutput
            ? static_cast<llvm::Value *>(b.CreateLoad(result, arguments.back()))
            : next);
    call->eraseFromParent();
  }
  old->eraseFromParent();
}

/// A kernel takes no boolean and no structure by value (OpenCL SPIR-V
/// environment, "Kernel Arguments"). A byte has the bits of the one, and a
/// vector those of a complex number.
static void legalizeParameters(llvm::Function *old) {
  llvm::IRBuilder<> b(old->getContext());
  auto parameters = llvm::map_to_vector(
      old->getFunctionType()->params(), [&](llvm::Type *type) -> llvm::Type * {
        auto *pair = dyn_cast<llvm::StructType>(type);
        if (pair && pair->getNumElements() == 2 &&
            pair->containsHomogeneousTypes())
          return llvm::FixedVectorType::get(pair->getElementType(0), 2);
        return type->isIntegerTy(1) ? b.getInt8Ty() : type;
      });
  if (llvm::equal(parameters, old->getFunctionType()->params()))
    return legalizeSignature(old);
  auto *kernel = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), parameters, false),
      old->getLinkage(), "", old->getParent());
  kernel->takeName(old);
  kernel->copyAttributesFrom(old);
  kernel->copyMetadata(old, 0);
  kernel->splice(kernel->begin(), old);
  b.SetInsertPointPastAllocas(kernel);
  for (auto [before, after] : llvm::zip(old->args(), kernel->args())) {
    llvm::Type *type = before.getType();
    llvm::Value *value =
        type->isIntegerTy(1) ? b.CreateTrunc(&after, type) : &after;
    if (value->getType() != type) {
      value = llvm::PoisonValue::get(type);
      for (unsigned part : {0, 1})
        value = b.CreateInsertValue(value, b.CreateExtractElement(&after, part),
                                    part);
    }
    before.replaceAllUsesWith(value);
  }
  old->eraseFromParent();
}

static void legalize(llvm::Module &module) {
  constexpr unsigned kGenericSpace = 4;
  for (llvm::Function &function : module) {
    if (function.isDeclaration() ||
        function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL)
      continue;
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (!function.use_empty())
      function.setLinkage(llvm::Function::InternalLinkage);
  }
  runLLVMPasses(module, nullptr, [](auto &, llvm::ModulePassManager &passes) {
    passes.addPass(llvm::AlwaysInlinerPass(/*InsertLifetime=*/false));
    passes.addPass(llvm::GlobalDCEPass());
  });

  for (llvm::Function *function :
       llvm::to_vector(llvm::make_pointer_range(module))) {
    if (function->getCallingConv() == llvm::CallingConv::SPIR_KERNEL)
      legalizeParameters(function);
    else
      legalizeSignature(function);
  }
  for (llvm::Function &function : module) {
    widenAtomics(function);
    for (llvm::Instruction *instruction : llvm::to_vector(
             llvm::make_pointer_range(llvm::instructions(function)))) {
      if (isa<llvm::LoadInst, llvm::StoreInst>(instruction))
        splitAccess(instruction);
      else if (isa<llvm::PHINode, llvm::SelectInst>(instruction))
        splitMerge(instruction);
      else if (auto *alloca = dyn_cast<llvm::AllocaInst>(instruction))
        allocateAsArray(alloca);
    }
  }

  runLLVMPasses(module, nullptr, [](auto &, llvm::ModulePassManager &passes) {
    llvm::FunctionPassManager each;
    each.addPass(llvm::InstSimplifyPass());
    each.addPass(llvm::ADCEPass());
    each.addPass(llvm::ScalarizerPass());
    each.addPass(llvm::SCCPPass());
    each.addPass(llvm::InferAddressSpacesPass(kGenericSpace));
    each.addPass(llvm::EarlyCSEPass());
    each.addPass(llvm::ADCEPass());
    each.addPass(llvm::SimplifyCFGPass());
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(each)));
  });
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      foldConstants(instruction);
      limitAlignment(instruction);
      maskTruncated(instruction);
    }
}

/// Clang calls a kernel's local variable `kernel.variable`. PoCL goes by that
/// name to give each workgroup its own.
static void nameLocalVariables(llvm::Module &module) {
  constexpr unsigned kLocalSpace = 3;
  for (llvm::GlobalVariable &variable : module.globals()) {
    if (variable.getAddressSpace() != kLocalSpace)
      continue;
    variable.removeDeadConstantUsers();
    llvm::User *user = &variable;
    while (!isa<llvm::Instruction>(user) && !user->user_empty())
      user = user->user_back();
    if (auto *instruction = dyn_cast<llvm::Instruction>(user))
      variable.setName(
          (instruction->getFunction()->getName() + "." + variable.getName())
              .str());
  }
}

FailureOr<std::string> laneflow::emitSpirV(gpu::GPUModuleOp op) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(op, context, op.getName());
  if (!module)
    return failure();
  llvm::Triple triple("spirv64-unknown-unknown");
  module->setTargetTriple(triple);
  module->setDataLayout(triple.computeDataLayout());
  legalize(*module);
  nameLocalVariables(*module);
  llvm::for_each(*module, requestPrecision);
  llvm::StringMap<int64_t> subgroups;
  for (auto kernel : op.getOps<FunctionOpInterface>())
    if (auto count = kernel->getAttrOfType<IntegerAttr>(kSubgroupCountName))
      subgroups[kernel.getName()] = count.getInt();
  requestRegisters(*module, subgroups);

  llvm::Expected<std::string> object = runBackEnd(*module);
  if (!object)
    return emitError(op.getLoc())
           << "LLVM's SPIR-V back end cannot compile gpu.module @"
           << op.getName() << " (" << toString(object.takeError())
           << "); look for LLVM ops or intrinsics that OpenCL lacks";
  return *object;
}
