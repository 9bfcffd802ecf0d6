//===- Passes.h - Layout assignment and verification ----------------------===//

#ifndef LANEFLOW_XELAYOUT_PASSES_H
#define LANEFLOW_XELAYOUT_PASSES_H

#include "laneflow/Rewrite/Inference.h"
#include "laneflow/XeLayout/Workgroups.h"

#include "mlir/Pass/Pass.h"

namespace mlir::laneflow {

namespace xe {
inline llvm::cl::ValuesClass getOpLevelValues() {
  return llvm::cl::values(clEnumValN(OpLevel::Workgroup, "workgroup",
                                     "a tile belongs to the whole workgroup"),
                          clEnumValN(OpLevel::Subgroup, "subgroup",
                                     "each subgroup has tiles of its own"));
}
} // namespace xe

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "laneflow/XeLayout/Passes.h.inc"

/// The pass, adding the reasons of its decisions to `findings` if that is set.
std::unique_ptr<Pass> createAssignLayouts(AssignLayoutsOptions options,
                                          Findings *findings);

/// What the passes do. The context needs `xe::registerLayoutRules`.
LogicalResult assignLayouts(Operation *root,
                            const AssignLayoutsOptions &options,
                            const InferenceOptions &inference = {});
LogicalResult verifyLayouts(Operation *root, StringRef chip = {});

} // namespace mlir::laneflow

#endif // LANEFLOW_XELAYOUT_PASSES_H
