//===- Stack.cpp - Keeps launches in a loop from growing the stack --------===//

#include "Stack.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

/// Whether an address, or a struct that holds it, may reach a later iteration.
/// Functions that the module only declares keep none.
static bool mayEscape(Value address, SymbolTableCollection &symbols) {
  return llvm::any_of(address.getUsers(), [&](Operation *user) {
    if (isa<LLVM::ExtractValueOp, LLVM::GEPOp, LLVM::InsertValueOp>(user))
      return mayEscape(user->getResult(0), symbols);
    if (auto store = dyn_cast<LLVM::StoreOp>(user))
      return store.getValue() == address;
    if (auto call = dyn_cast<LLVM::CallOp>(user)) {
      auto callee = dyn_cast_if_present<LLVM::LLVMFuncOp>(
          call.resolveCallableInTable(&symbols));
      return !callee || !callee.isExternal();
    }
    return isa<LLVM::LLVMPointerType, LLVM::LLVMStructType>(
               address.getType()) &&
           !isa<LLVM::LoadOp>(user);
  });
}

void laneflow::boundStack(ModuleOp module) {
  SymbolTableCollection symbols;
  module.walk([&](Operation *op) {
    if (!isa<gpu::LaunchFuncOp, LLVM::AllocaOp>(op) ||
        op->getBlock()->isEntryBlock())
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    auto slot = dyn_cast<LLVM::AllocaOp>(op);
    if (!slot) {
      Value top =
          LLVM::StackSaveOp::create(b, b.getType<LLVM::LLVMPointerType>());
      b.setInsertionPointAfter(op);
      LLVM::StackRestoreOp::create(b, top);
    } else if (auto size =
                   slot.getArraySize().getDefiningOp<LLVM::ConstantOp>();
               size && !mayEscape(slot, symbols)) {
      b.setInsertionPointToStart(&op->getParentRegion()->front());
      Operation *early = b.clone(*size);
      slot.getArraySizeMutable().assign(early->getResult(0));
      slot->moveAfter(early);
    }
  });
}
