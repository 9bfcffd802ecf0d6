//===- LLVMPasses.h - Runs passes on LLVM IR --------------------*- C++ -*-===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_LLVMPASSES_H
#define LANEFLOW_LIB_LOWERING_HOST_LLVMPASSES_H

#include "llvm/Passes/PassBuilder.h"

namespace mlir::laneflow {

/// Runs the passes that `add` adds. `machine` may be null.
inline void runLLVMPasses(
    llvm::Module &module, llvm::TargetMachine *machine,
    llvm::function_ref<void(llvm::PassBuilder &, llvm::ModulePassManager &)>
        add) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  add(builder, passes);
  passes.run(module, modules);
}

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_LLVMPASSES_H
