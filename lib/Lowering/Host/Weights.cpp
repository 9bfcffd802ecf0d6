//===- Weights.cpp - Large constants, as the bytes that they are ----------===//

#include "Threads/Extents.h"
#include "laneflow/Lowering/Host.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::laneflow;

/// Empty unless the attribute lies in memory as a memref of it would. A
/// resource has a byte for each boolean, but a dense attribute only a bit.
static ArrayRef<char> getBytes(memref::GlobalOp global) {
  constexpr size_t kLeastBytes = 4096;
  Attribute value = global.getInitialValueAttr();
  MemRefType type = global.getType();
  ArrayRef<char> bytes;
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value))
    bytes = resource.getData();
  else if (auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value);
           dense && dense.getRawData().size() >= kLeastBytes)
    bytes = dense.getRawData();
  return type.getLayout().isIdentity() && !type.getElementType().isTF32() &&
                 int64_t(bytes.size()) ==
                     type.getNumElements() *
                         getElementBytes(global, type.getElementType())
             ? bytes
             : ArrayRef<char>();
}

std::vector<Weights> laneflow::extractWeights(ModuleOp module) {
  std::vector<Weights> all;
  for (auto global : module.getOps<memref::GlobalOp>()) {
    ArrayRef<char> bytes = getBytes(global);
    if (bytes.empty() || !global.getConstant() || global.isPublic())
      continue;
    all.push_back({global.getName().str(), bytes});
    global.removeInitialValueAttr();
    global.removeAlignmentAttr();
    global.setPublic();
  }
  return all;
}

void laneflow::placeWeights(llvm::Module &code, StringRef symbol,
                            llvm::Constant *address) {
  llvm::GlobalVariable *global = code.getNamedGlobal(symbol);
  if (!global)
    return;
  global->replaceAllUsesWith(
      llvm::ConstantExpr::getPointerCast(address, global->getType()));
  global->eraseFromParent();
}
