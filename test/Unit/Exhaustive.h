//===- Exhaustive.h - The least cost, by trying everything ----------------===//

#ifndef LANEFLOW_TEST_UNIT_EXHAUSTIVE_H
#define LANEFLOW_TEST_UNIT_EXHAUSTIVE_H

#include "laneflow/Selection/CostGraph.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::laneflow {

inline Cost searchExhaustively(const CostGraph &graph) {
  SmallVector<unsigned> choices(graph.getNumVariables());
  auto advance = [&] {
    for (auto [variable, choice] : llvm::enumerate(choices)) {
      if (++choice < graph.getNumChoices(variable))
        return true;
      choice = 0;
    }
    return false;
  };
  Cost best = kMaxCost;
  do
    best = std::min(best, graph.evaluate(choices));
  while (advance());
  return best;
}

} // namespace mlir::laneflow

#endif // LANEFLOW_TEST_UNIT_EXHAUSTIVE_H
