//===- Passes.h - Layout assignment and verification ----------------------===//

#ifndef LANEFLOW_TILELAYOUT_PASSES_H
#define LANEFLOW_TILELAYOUT_PASSES_H

#include "laneflow/Rewrite/Inference.h"
#include "laneflow/TileLayout/Workgroups.h"

#include "mlir/Pass/Pass.h"

namespace mlir::laneflow {

namespace tile {
inline llvm::cl::ValuesClass getOpLevelValues() {
  return llvm::cl::values(clEnumValN(OpLevel::Workgroup, "workgroup",
                                     "a tile belongs to the whole workgroup"),
                          clEnumValN(OpLevel::Subgroup, "subgroup",
                                     "each subgroup has tiles of its own"));
}
} // namespace tile

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "laneflow/TileLayout/Passes.h.inc"

/// The pass, adding the reasons of its decisions to `findings` if that is set.
std::unique_ptr<Pass> createAssignLayouts(AssignLayoutsOptions options,
                                          Findings *findings);

/// What the passes do. The context needs `tile::registerLayoutRules`.
LogicalResult assignLayouts(Operation *root,
                            const AssignLayoutsOptions &options,
                            const InferenceOptions &inference = {});
LogicalResult verifyLayouts(Operation *root, StringRef chip = {});

} // namespace mlir::laneflow

#endif // LANEFLOW_TILELAYOUT_PASSES_H
