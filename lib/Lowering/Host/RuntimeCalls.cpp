//===- RuntimeCalls.cpp - Calls of the runtime, in host code --------------===//

#include "RuntimeCalls.h"

using namespace mlir;
using namespace mlir::laneflow;

Value RuntimeCalls::call(StringRef name, ValueRange arguments, Type result) {
  auto type = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(getContext()),
      llvm::to_vector(arguments.getTypes()));
  if (OpBuilder detached(getContext()); !symbols.lookup(name))
    symbols.insert(LLVM::LLVMFuncOp::create(detached, getLoc(), name, type));
  return LLVM::CallOp::create(*this, type, name, arguments).getResult();
}

Value RuntimeCalls::address(Attribute value, Type type) {
  OpBuilder detached(getContext());
  auto global = LLVM::GlobalOp::create(
      detached, getLoc(), type, /*isConstant=*/true, LLVM::Linkage::Private,
      "laneflow.constant", value);
  symbols.insert(global);
  return LLVM::AddressOfOp::create(*this, global);
}

Value RuntimeCalls::string(const Twine &text) {
  std::string bytes = text.str() + '\0';
  return address(getStringAttr(bytes),
                 LLVM::LLVMArrayType::get(getI8Type(), bytes.size()));
}

Value RuntimeCalls::reserveStack(Type type, unsigned alignment) {
  InsertionGuard guard(*this);
  Region *body = getBlock()->getParent();
  while (!isa<FunctionOpInterface>(body->getParentOp()))
    body = body->getParentRegion();
  setInsertionPointToStart(&body->front());
  return LLVM::AllocaOp::create(*this, getPointerType(), type, number(1),
                                alignment);
}
