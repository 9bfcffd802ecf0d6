//===- Recipes.cpp - Making a tile again in another layout ----------------===//

#include "Recipes.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

const LayoutAnalysis::Node &Recipes::getProducer(Value tile) const {
  const FlowGraph &graph = analysis.getGraph();
  return analysis.getNodes()[graph.getDefiner(graph.getNumber(tile))];
}

bool Recipes::isRepeatable(Value tile, int depth) const {
  Operation *op = tile.getDefiningOp();
  if (!op || depth == 0 || op->getNumResults() != 1 || op->getNumRegions() != 0)
    return false;
  if (isFreeToCopy(op))
    return true;
  const LayoutAnalysis::Node &node = getProducer(tile);
  // Upstream declares xegpu.atomic_rmw free of effects.
  bool onlyReads =
      isa<xegpu::LoadNdOp, xegpu::LoadGatherOp, xegpu::LoadMatrixOp>(op) ||
      (isMemoryEffectFree(op) && !isa<xegpu::AtomicRMWOp>(op));
  return onlyReads && node.written.empty() &&
         llvm::all_of(node.ports, [&](const Port &port) {
           return !port.operand || isRepeatable(port.value, depth - 1);
         });
}

const Recipe *Recipes::find(Value tile, Layout layout) {
  if (!isRepeatable(tile, kMaxDepth))
    return nullptr;
  if (auto entry = known.find({tile, layout}); entry != known.end())
    return entry->second ? &*entry->second : nullptr;

  const LayoutAnalysis::Node &node = getProducer(tile);
  Configs configs;
  node.rule.adapt(*node.workgroup, node.ports, node.ports.size() - 1, layout,
                  configs);
  std::optional<Recipe> best;
  for (Config &config : configs) {
    Cost cost = scaleCost(config.cost, frequency.of(tile));
    for (auto [port, wanted] : llvm::zip(node.ports, config.layouts)) {
      if (!port.operand)
        continue;
      const Recipe *operand = find(port.value, wanted);
      cost = addCosts(cost, operand ? operand->cost : kMaxCost);
    }
    if (config.layouts.back() == layout &&
        cost < (best ? best->cost : kMaxCost))
      best = {&node, std::move(config), cost};
  }
  const std::optional<Recipe> &stored = known[{tile, layout}] = std::move(best);
  return stored ? &*stored : nullptr;
}
