//===- RuntimeCalls.h - Calls of the runtime, in host code ----------------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_RUNTIMECALLS_H
#define LANEFLOW_LIB_LOWERING_HOST_RUNTIMECALLS_H

#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// A builder that declares the functions of Runtime.h as they are used.
class RuntimeCalls : public IndexBuilder {
public:
  explicit RuntimeCalls(ModuleOp module)
      : IndexBuilder(module.getLoc(), module.getContext()), symbols(module) {}

  void moveTo(Operation *op) {
    setLoc(op->getLoc());
    setInsertionPoint(op);
  }

  LLVM::LLVMPointerType getPointerType() {
    return LLVM::LLVMPointerType::get(getContext());
  }
  Value null() { return LLVM::ZeroOp::create(*this, getPointerType()); }
  Value number(int64_t value, unsigned bits = 64) {
    return LLVM::ConstantOp::create(*this, getIntegerType(bits), value);
  }

  /// The result, if `result` is set.
  Value call(StringRef name, ValueRange arguments, Type result = {});
  /// The address of a constant with this value.
  Value address(Attribute value, Type type);
  Value string(const Twine &text);
  /// Room for one value, in the entry block of the function.
  Value reserveStack(Type type, unsigned alignment);

private:
  SymbolTable symbols;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_RUNTIMECALLS_H
