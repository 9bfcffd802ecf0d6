//===- Identifiers.cpp - Symbols that PTX can spell -----------------------===//

#include "Identifiers.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::laneflow;

/// PTX ISA, "Identifiers", which predefines WARP_SZ.
static std::string spell(StringRef name) {
  std::string spelled;
  for (char each : name)
    spelled += llvm::isAlnum(each) || each == '$' ? each : '_';
  if (spelled.empty() || llvm::isDigit(spelled.front()) ||
      llvm::is_contained({"_", "$", "WARP_SZ"}, spelled))
    spelled.insert(0, "__");
  return spelled;
}

void laneflow::makePtxIdentifiers(ModuleOp module) {
  DenseMap<Attribute, SymbolRefAttr> renamed;
  for (auto kernels : module.getOps<gpu::GPUModuleOp>()) {
    const Chip *chip = lookupChip(getDeclaredChip(kernels));
    if (!chip || chip->isIntel())
      continue;
    SymbolTable symbols(kernels);
    for (auto symbol : kernels.getOps<SymbolOpInterface>()) {
      auto function = dyn_cast<LLVM::LLVMFuncOp>(*symbol);
      std::string name = spell(symbol.getName());
      if (name == symbol.getName() || (function && function.isExternal()))
        continue;
      while (symbols.lookup(name))
        name += '_';
      auto refer = [&] {
        return SymbolRefAttr::get(kernels.getNameAttr(),
                                  SymbolRefAttr::get(symbol));
      };
      SymbolRefAttr before = refer();
      if (succeeded(symbols.rename(symbol, name)))
        renamed[before] = refer();
    }
  }
  if (!renamed.empty())
    module.walk([&](gpu::LaunchFuncOp launch) {
      launch.setKernelAttr(
          renamed.lookup_or(launch.getKernel(), launch.getKernel()));
    });
}
