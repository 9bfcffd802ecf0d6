//===- Exhaustive.h - The least cost, by trying everything ----------------===//

#ifndef LANEFLOW_TEST_UNIT_EXHAUSTIVE_H
#define LANEFLOW_TEST_UNIT_EXHAUSTIVE_H

#include "laneflow/Selection/CostGraph.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::laneflow {

inline void forEachSelection(const CostGraph &graph,
                             function_ref<void(ArrayRef<unsigned>)> visit) {
  SmallVector<unsigned> choices(graph.getNumVariables());
  auto advance = [&] {
    for (auto [variable, choice] : llvm::enumerate(choices)) {
      if (++choice < graph.getNumChoices(variable))
        return true;
      choice = 0;
    }
    return false;
  };
  do
    visit(choices);
  while (advance());
}

inline Cost searchExhaustively(const CostGraph &graph) {
  Cost best = kMaxCost;
  forEachSelection(graph, [&](ArrayRef<unsigned> choices) {
    best = std::min(best, graph.evaluate(choices));
  });
  return best;
}

} // namespace mlir::laneflow

#endif // LANEFLOW_TEST_UNIT_EXHAUSTIVE_H
