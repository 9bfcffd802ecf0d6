//===- Recipes.h - Making a tile again in another layout ------------------===//

#ifndef LANEFLOW_ANALYSES_XELAYOUT_RECIPES_H
#define LANEFLOW_ANALYSES_XELAYOUT_RECIPES_H

#include "laneflow/Dataflow/Frequency.h"
#include "laneflow/XeLayout/LayoutAnalysis.h"

namespace mlir::laneflow::xe {

/// How to recompute or reload a tile: a copy of its op in another
/// configuration, whose tile operands are made again in turn. Each copy goes
/// directly after its original, so no write comes between a load and its
/// repetition.
struct Recipe {
  const LayoutAnalysis::Node *node = nullptr;
  const Config *config = nullptr;
  /// With that of the operands, and weighted by how often each op runs.
  Cost cost = kMaxCost;

  explicit operator bool() const { return node; }
};

class Recipes {
public:
  /// The longest chain of ops that is repeated.
  static constexpr int kMaxDepth = 5;

  Recipes(const LayoutAnalysis &analysis, Frequency &frequency);

  /// The cheapest recipe for the tile with this number, if there is any.
  Recipe find(unsigned tile, Layout layout);

private:
  const LayoutAnalysis &analysis;
  Frequency &frequency;
  /// For each op, the longest chain that repeating it takes.
  SmallVector<uint8_t, 32> depths;
  DenseMap<std::pair<unsigned, Layout>, Recipe> known;
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_ANALYSES_XELAYOUT_RECIPES_H
