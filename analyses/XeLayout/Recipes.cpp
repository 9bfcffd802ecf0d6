//===- Recipes.cpp - Making a tile again in another layout ----------------===//

#include "Recipes.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

static bool isRepeatable(const LayoutAnalysis::Node &node) {
  Operation *op = node.op;
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      node.ports.empty() || node.ports.back().operand)
    return false;
  // Upstream declares xegpu.atomic_rmw free of effects.
  return isFreeToCopy(op) ||
         (node.written.empty() &&
          (isa<xegpu::LoadNdOp, xegpu::LoadGatherOp, xegpu::LoadMatrixOp>(op) ||
           (isMemoryEffectFree(op) && !isa<xegpu::AtomicRMWOp>(op))));
}

Recipes::Recipes(const LayoutAnalysis &analysis, Frequency &frequency)
    : analysis(analysis), frequency(frequency),
      depths(analysis.getNodes().size(), kMaxDepth + 1) {
  for (auto [node, depth] : llvm::zip(analysis.getNodes(), depths)) {
    uint8_t deepest = 0;
    for (const Port &port : node.ports)
      if (port.operand)
        deepest = std::max(deepest,
                           depths[analysis.getGraph().getDefiner(port.number)]);
    if (deepest < kMaxDepth && isRepeatable(node))
      depth = deepest + 1;
  }
}

Recipe Recipes::find(unsigned tile, Layout layout) {
  unsigned producer = analysis.getGraph().getDefiner(tile);
  if (depths[producer] > kMaxDepth)
    return {};
  // Short chains are followed faster than they are looked up.
  bool isRemembered = depths[producer] > 2;
  if (auto entry = isRemembered ? known.find({tile, layout}) : known.end();
      entry != known.end())
    return entry->second;

  const LayoutAnalysis::Node &node = analysis.getNodes()[producer];
  Recipe best;
  for (const Config *config : node.adapt(node.ports.size() - 1, layout)) {
    if (config->layouts.back() != layout)
      continue;
    Cost cost =
        config->cost ? scaleCost(config->cost, frequency.of(node.op)) : 0;
    for (auto [port, wanted] : llvm::zip(node.ports, config->layouts))
      if (port.operand)
        cost = addCosts(cost, find(port.number, wanted).cost);
    if (cost < best.cost)
      best = {&node, config, cost};
  }
  if (isRemembered)
    known[{tile, layout}] = best;
  return best;
}
