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
  const LayoutAnalysis::Node *node;
  Config config;
  /// With that of the operands, and weighted by how often each op runs.
  Cost cost;
};

class Recipes {
public:
  /// The longest chain of ops that is repeated.
  static constexpr int kMaxDepth = 5;

  Recipes(const LayoutAnalysis &analysis, Frequency &frequency)
      : analysis(analysis), frequency(frequency) {}

  /// The cheapest recipe; null if there is none. Valid until the next call.
  const Recipe *find(Value tile, Layout layout);

private:
  const LayoutAnalysis::Node &getProducer(Value tile) const;
  bool isRepeatable(Value tile, int depth) const;

  const LayoutAnalysis &analysis;
  Frequency &frequency;
  DenseMap<std::pair<Value, Layout>, std::optional<Recipe>> known;
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_ANALYSES_XELAYOUT_RECIPES_H
