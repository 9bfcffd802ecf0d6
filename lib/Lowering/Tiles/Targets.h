//===- Targets.h - The vendors' own parts of distribution -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_TILES_TARGETS_H
#define LANEFLOW_LIB_LOWERING_TILES_TARGETS_H

#include "CopyEngine.h"
#include "laneflow/Lowering/Distribution.h"

namespace mlir::laneflow {

struct DistributionTarget {
  /// The types that become registers.
  bool (*tracks)(Type);
  std::unique_ptr<tile::Distribution> (*create)(const FlowGraph &,
                                                const tile::Workgroups &,
                                                SymbolTable &);
  /// Adds the dialects of the code that it emits.
  void (*addDialects)(DialectRegistry &);
  /// Gives null for a chip that has none.
  std::unique_ptr<tile::CopyEngine> (*createEngine)(const Chip &,
                                                    const StageTilesOptions &,
                                                    const tile::Launches &,
                                                    Findings *) = nullptr;
  /// Adds how the tile of an op lies in shared memory, for lanes in a layout.
  void (*explainStaged)(Operation *, tile::Layout, Finding &) = nullptr;
};

template <typename DistributionT>
std::unique_ptr<tile::Distribution>
createDistribution(const FlowGraph &graph, const tile::Workgroups &workgroups,
                   SymbolTable &symbols) {
  return std::make_unique<DistributionT>(graph, workgroups, symbols);
}

namespace nvidia {
const DistributionTarget &getDistributionTarget();
} // namespace nvidia

namespace xe {
const DistributionTarget &getDistributionTarget();
} // namespace xe

inline const DistributionTarget &getDistributionTarget(const Chip &chip) {
  return chip.isIntel() ? xe::getDistributionTarget()
                        : nvidia::getDistributionTarget();
}

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_TILES_TARGETS_H
