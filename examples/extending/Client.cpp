//===- Client.cpp - Laneflow's pipeline in a program of one's own ---------===//

#include "laneflow/Lowering/Passes.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: client FILE.mlir CHIP\n";
    return 2;
  }
  DialectRegistry registry;
  laneflow::registerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);

  laneflow::LoweringOptions options;
  options.chip = argv[2];
  PassManager pm(&context);
  laneflow::buildInferencePipeline(pm, options);
  laneflow::buildDevicePipeline(pm);
  pm.addPass(laneflow::createEmitBinary());
  if (!module || failed(pm.run(*module)))
    return 1;
  module->print(llvm::outs());
}
