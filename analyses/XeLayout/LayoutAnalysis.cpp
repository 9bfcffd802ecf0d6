//===- LayoutAnalysis.cpp - The layouts that users can take ---------------===//

#include "laneflow/XeLayout/LayoutAnalysis.h"
#include "laneflow/XeLayout/Annotations.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

LayoutSet LayoutSet::getTop() {
  LayoutSet set;
  set.top = true;
  return set;
}

ChangeResult LayoutSet::insert(Layout layout) {
  if (top || llvm::is_contained(layouts, layout))
    return ChangeResult::NoChange;
  if (layouts.size() == kBudget)
    *this = getTop();
  else
    layouts.insert(llvm::lower_bound(layouts, layout), layout);
  return ChangeResult::Change;
}

ChangeResult LayoutSet::meet(const LayoutSet &other) {
  if (other.top && !top) {
    *this = other;
    return ChangeResult::Change;
  }
  ChangeResult changed = ChangeResult::NoChange;
  for (Layout layout : other.layouts)
    changed |= insert(layout);
  return changed;
}

void LayoutSet::print(raw_ostream &os) const {
  os << (top ? "{any" : "{");
  llvm::interleave(
      layouts, os, [&](Layout layout) { layout.describe(os); }, " | ");
  os << "}";
}

/// `layout` changed to agree with what was written.
static Layout conform(const Workgroup &workgroup, Layout layout,
                      LayoutAttr written) {
  if (!layout || !written)
    return layout;
  return cast_if_present<Layout>(remember(
      workgroup.memo->attributes,
      {layout.getAsOpaquePointer(), written.getAsOpaquePointer(), nullptr,
       workgroup.subgroups},
      [&]() -> Attribute {
        Layout result = overlay(layout, written);
        return result && result.getSpan(&Dim::subgroup) <= workgroup.subgroups
                   ? result
                   : Layout();
      }));
}

LayoutAnalysis::LayoutAnalysis(DataFlowSolver &solver,
                               SymbolTableCollection &symbols,
                               const FlowGraph &graph,
                               const Workgroups &workgroups,
                               DriverOptions options)
    : BackwardAnalysis(solver, symbols, graph, options),
      workgroups(workgroups) {
  nodes.reserve(graph.getOperations().size());
  for (Operation *op : graph.getOperations()) {
    Node &node = nodes.emplace_back();
    node.op = op;
    node.ports = getPorts(op, graph);
    if (node.ports.empty())
      continue;
    node.workgroup = &workgroups.get(op);
    node.rule = Rule(op);
    for (auto [number, port] : llvm::enumerate(node.ports)) {
      if (LayoutAttr written = getWrittenLayout(op, port)) {
        node.written.resize(node.ports.size());
        node.written[number] = written;
      }
    }
    node.isFree = node.written.empty() && isFreeToCopy(op);
  }
  for (const Junction &junction : graph.getJunctions())
    merges.push_back({getWrittenLayouts(junction), {}});
}

/// Keeps the configurations that agree with what the user wrote. For one that
/// does not, it asks the rule again with the written layout.
void LayoutAnalysis::accept(Node &node, Configs &configs, bool mayRetry) {
  for (Config &config : configs) {
    bool agrees = true;
    for (auto [port, written] : llvm::enumerate(node.written)) {
      Layout conformed =
          conform(*node.workgroup, config.layouts[port], written);
      if (conformed == config.layouts[port])
        continue;
      agrees = false;
      if (conformed && mayRetry) {
        Configs again;
        node.rule.adapt(*node.workgroup, node.ports, port, conformed, again);
        accept(node, again, /*mayRetry=*/false);
      }
    }
    if (!agrees || llvm::any_of(node.configs, [&](const Config &known) {
          return known.layouts == config.layouts;
        }))
      continue;

    for (auto [port, layout] : llvm::zip(node.ports, config.layouts))
      if (port.operand)
        demand(port.value, LayoutSet(layout));
    node.configs.push_back(std::move(config));
    ++progress;
  }
}

void LayoutAnalysis::ask(Node &node, unsigned port, Layout layout) {
  if (llvm::is_contained(node.asked, std::pair(port, layout)))
    return;
  node.asked.emplace_back(port, layout);
  Configs configs;
  node.rule.adapt(*node.workgroup, node.ports, port, layout, configs);
  accept(node, configs, /*mayRetry=*/true);
}

void LayoutAnalysis::seed(Node &node) {
  node.seeded = true;
  Configs configs;
  node.rule.offer(*node.workgroup, configs);
  accept(node, configs, /*mayRetry=*/true);
  for (auto [port, written] : llvm::enumerate(node.written)) {
    if (!written)
      continue;
    for (const Config &natural :
         getNaturalLayouts(*node.workgroup, node.ports[port].value))
      if (Layout layout = conform(*node.workgroup, natural.layouts[0], written))
        ask(node, port, layout);
  }
}

void LayoutAnalysis::transfer(Operation *, unsigned number) {
  Node &node = nodes[number];
  if (node.ports.empty() || node.isFree)
    return;
  if (!node.seeded)
    seed(node);

  for (auto [portNumber, port] : llvm::enumerate(node.ports)) {
    if (port.operand)
      continue;
    // A copy, as asking may change this very lattice in a graph region.
    LayoutSet wanted = getDemand(port.value);
    for (Layout layout : wanted.getLayouts())
      ask(node, portNumber, layout);
    // Which layouts came before top depends on the order of visits, so
    // nothing that was derived from them may stay.
    if (wanted.isTop())
      for (const Port &other : node.ports)
        if (other.operand)
          demand(other.value, wanted);
  }
}

//===----------------------------------------------------------------------===//
// Forward
//===----------------------------------------------------------------------===//

void LayoutAnalysis::forEachOffer(Value tile, function_ref<void(Layout)> take) {
  unsigned number = graph.getNumber(tile);
  if (const Junction *junction = graph.getJunction(number)) {
    for (Layout layout : llvm::to_vector<8>(getMerge(*junction).layouts))
      take(layout);
    return;
  }
  const Node &producer = nodes[graph.getDefiner(number)];
  for (auto [port, each] : llvm::enumerate(producer.ports))
    if (each.value == tile && !each.operand)
      for (const auto &config : producer.configs)
        take(config.layouts[port]);
}

void LayoutAnalysis::offerDefaults(Node &node) {
  for (auto [number, port] : llvm::enumerate(node.ports))
    if (node.configs.empty())
      for (const Config &natural :
           getNaturalLayouts(*node.workgroup, port.value))
        ask(node, number, natural.layouts[0]);
  if (node.configs.empty())
    ask(node, 0,
        Layout::getReplicated(node.op->getContext(),
                              getTileShape(node.ports[0].value)));
}

void LayoutAnalysis::takeOffers(Node &node) {
  for (auto [number, port] : llvm::enumerate(node.ports)) {
    if (!port.operand)
      continue;
    forEachOffer(port.value, [&, number = number](Layout layout) {
      if (node.configs.size() < kForwardBudget)
        ask(node, number, layout);
    });
  }
  if (node.configs.empty())
    offerDefaults(node);
}

void LayoutAnalysis::accept(const Junction &junction, Layout layout) {
  Merge &merge = merges[graph.getNumber(junction)];
  for (LayoutAttr written : merge.written)
    layout = conform(workgroups.get(junction.getOwner()), layout, written);
  if (!layout || llvm::is_contained(merge.layouts, layout) ||
      !llvm::all_of(merge.written, [&](LayoutAttr written) {
        return overlay(layout, written) == layout;
      }))
    return;
  merge.layouts.insert(llvm::lower_bound(merge.layouts, layout), layout);
  ++progress;
  for (OpOperand *source : junction.sources)
    demand(source->get(), LayoutSet(layout));
}

void LayoutAnalysis::takeOffers(const Junction &junction) {
  const Merge &merge = getMerge(junction);
  for (Value value : junction.values) {
    LayoutSet wanted = getDemand(value);
    for (Layout layout : wanted.getLayouts())
      if (merge.layouts.size() < LayoutSet::kBudget)
        accept(junction, layout);
  }
  for (OpOperand *source : junction.sources)
    forEachOffer(source->get(), [&](Layout layout) {
      if (merge.layouts.size() < kForwardBudget)
        accept(junction, layout);
    });
  if (!merge.layouts.empty())
    return;
  Value tile = junction.values.empty() ? junction.sources.front()->get()
                                       : junction.values.front();
  for (const Config &natural :
       getNaturalLayouts(workgroups.get(junction.getOwner()), tile))
    accept(junction, natural.layouts[0]);
}

void LayoutAnalysis::carryOffersForward() {
  auto sortConfigs = [](Node &node) {
    llvm::sort(node.configs, [](const Config &a, const Config &b) {
      return a.layouts < b.layouts;
    });
  };
  // Forgets what depends on the order of visits.
  auto settle = [&] {
    propagate();
    for (Node &node : nodes) {
      if (node.seeded && llvm::any_of(node.ports, [&](const Port &port) {
            return !port.operand && getDemand(port.value).isTop();
          })) {
        node.configs.clear();
        node.asked.clear();
        seed(node);
      }
      sortConfigs(node);
    }
  };

  // Each sweep takes offers once around every loop.
  constexpr int kMaxSweeps = 3;
  llvm::BitVector swept(merges.size());
  auto sweepJunction = [&](const Junction *junction) {
    if (junction && !swept.test(graph.getNumber(*junction))) {
      swept.set(graph.getNumber(*junction));
      takeOffers(*junction);
    }
  };
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    settle();
    size_t before = progress;
    for (Node &node : nodes) {
      for (const Port &port : node.ports)
        if (port.operand)
          sweepJunction(graph.getJunction(port.value));
      if (!node.ports.empty() && !node.isFree)
        takeOffers(node);
    }
    swept.reset();
    for (const Junction &junction : graph.getJunctions())
      takeOffers(junction);
    if (progress == before)
      break;
  }
  propagate();
  llvm::for_each(nodes, sortConfigs);
}
