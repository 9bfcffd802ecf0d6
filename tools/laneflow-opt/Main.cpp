//===- Main.cpp - mlir-opt with Laneflow's passes -------------------------===//

#include "laneflow/Lowering/Passes.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::registerAllPasses();
  mlir::laneflow::registerPasses();
  mlir::DialectRegistry registry;
  mlir::laneflow::registerDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv, "mlir-opt with Laneflow's passes\n", registry));
}
