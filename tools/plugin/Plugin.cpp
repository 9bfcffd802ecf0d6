//===- Plugin.cpp - Laneflow's passes for a stock mlir-opt ----------------===//

#include "laneflow/Lowering/Passes.h"

#include "mlir/Tools/Plugins/PassPlugin.h"

/// Each pass brings the rules that it needs with its dependent dialects.
extern "C" LLVM_ATTRIBUTE_WEAK mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Laneflow", LANEFLOW_VERSION,
          mlir::laneflow::registerPasses};
}
