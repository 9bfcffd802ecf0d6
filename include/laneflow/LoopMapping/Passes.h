//===- Passes.h - The loop mapping pass -----------------------------------===//

#ifndef LANEFLOW_LOOPMAPPING_PASSES_H
#define LANEFLOW_LOOPMAPPING_PASSES_H

#include "laneflow/Rewrite/Inference.h"

#include "mlir/Pass/Pass.h"

namespace mlir::laneflow {

namespace loops {
enum class Policy : uint8_t {
  Coalesce,
  OutermostFirst,
  InnermostFirst,
  LastThree
};

inline llvm::cl::ValuesClass getPolicyValues() {
  return llvm::cl::values(
      clEnumValN(Policy::Coalesce, "coalesce",
                 "by the strides of the accesses"),
      clEnumValN(Policy::OutermostFirst, "outermost-first",
                 "x on the first dimension"),
      clEnumValN(Policy::InnermostFirst, "innermost-first",
                 "x on the last of the first three"),
      clEnumValN(Policy::LastThree, "last-three", "x on the last dimension"));
}
} // namespace loops

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "laneflow/LoopMapping/Passes.h.inc"

/// The pass, adding the reasons of its decisions to `findings` if that is set.
std::unique_ptr<Pass> createMapLoops(MapLoopsOptions options,
                                     Findings *findings);

/// What the pass does. The context needs `loops::registerStrideRules`.
LogicalResult mapLoops(Operation *root, const MapLoopsOptions &options,
                       const InferenceOptions &inference = {});

} // namespace mlir::laneflow

#endif // LANEFLOW_LOOPMAPPING_PASSES_H
