//===- Main.cpp - mlir-opt with Laneflow's passes -------------------------===//

#include "laneflow/Lowering/Passes.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"

int main(int argc, char **argv) {
  mlir::registerAllPasses();
  mlir::laneflow::registerPasses();
  mlir::DialectRegistry registry;
  mlir::laneflow::registerDialects(registry);
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "mlir-opt with Laneflow's passes\n", registry);
  // Upstream empties the output before it has read the input.
  if (llvm::sys::fs::is_regular_file(output) &&
      llvm::sys::fs::equivalent(input == "-" ? "/dev/stdin" : input, output)) {
    llvm::WithColor::error(llvm::errs(), "laneflow-opt")
        << "'" << output
        << "' is the input, and would be replaced; name another output\n";
    return EXIT_FAILURE;
  }
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, input, output, registry));
}
