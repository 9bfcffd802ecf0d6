//===- Groups.h - Which ops share a launch --------------------------------===//
//
// A tensor is written to memory if something needs it there. Going backward,
// each op with such a result starts a group. The group asks its producers for
// elements, latest producer first, so that all requests of one are known when
// its turn comes. A producer then joins, or must be written to memory in its
// turn.
//
// Views always join. Element-wise ops join any number of groups while that
// moves fewer bytes. A reduction or product joins one group, if that needs each
// of its elements once.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_GROUPS_H
#define LANEFLOW_LIB_LOWERING_LINALG_GROUPS_H

#include "Reads.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::laneflow::fusion {

struct Group {
  explicit Group(Operation *root) : root(root), axes(root) {}

  /// The last op. The launch takes its place.
  Operation *root;
  Axes axes;
  /// What the kernel computes, the last op first. It reads all else from
  /// memory.
  llvm::SetVector<Operation *> ops;
  /// The ops that run exactly once, and the point that they run at. Reduced
  /// loops have their axes there.
  llvm::MapVector<Operation *, Element> points;
  /// The results that it writes, of ops in `points`.
  SmallVector<OpResult> outputs;
  /// Why the root's users are not in the group.
  std::string ending;
};

struct Partition {
  /// In program order.
  std::vector<Group> groups;
  /// The ops that the groups make needless, users first.
  SmallVector<Operation *> replaced;
};

Partition partition(Block &block, Sizes &sizes);

bool hasAsserts(Operation *op);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_GROUPS_H
