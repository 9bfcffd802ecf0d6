//===- Workgroups.h - Which threads run which code ------------------------===//

#ifndef LANEFLOW_XELAYOUT_WORKGROUPS_H
#define LANEFLOW_XELAYOUT_WORKGROUPS_H

#include "laneflow/XeLayout/Notation.h"
#include "laneflow/XeLayout/Rule.h"

namespace mlir::laneflow::xe {

/// Whose work a tile op describes.
enum class OpLevel : uint8_t { Workgroup, Subgroup };

/// Whether a part computes on XeGPU tiles. If it does not, or if its XeGPU ops
/// are already in their per-lane forms, its vectors belong to single threads.
bool isTileCode(const FlowGraph &graph);

/// Whether `op` tells the threads or subgroups of a block apart.
bool readsThreadId(Operation *op);

/// The threads per block of a kernel, from `known_block_size` or else from its
/// launches if they agree on a constant size.
std::optional<int64_t> getBlockThreads(Operation *kernel,
                                       const CallGraph &calls);

/// Finds the chip and the number of subgroups for every op of a part.
class Workgroups {
public:
  /// With `OpLevel::Subgroup`, every workgroup counts as one subgroup. Where no
  /// kernel gives the count, `writtenCount` does, if it is not zero.
  static FailureOr<Workgroups> find(const FlowGraph &graph, StringRef chip,
                                    OpLevel level, int64_t writtenCount = 0);

  const Workgroup &get(Operation *op) const;

  bool anyHasSeveral() const {
    return llvm::any_of(scopes,
                        [](auto &scope) { return scope.second.subgroups > 1; });
  }

private:
  /// By kernel, `gpu.launch` and helper.
  llvm::SmallDenseMap<Operation *, Workgroup, 2> scopes;
};

/// The fields that the layouts written in a part have, and the most subgroups
/// that any of them is for (0 if none has an `sg_layout`).
std::pair<Fields, int64_t> surveyWrittenLayouts(const FlowGraph &graph);

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_XELAYOUT_WORKGROUPS_H
