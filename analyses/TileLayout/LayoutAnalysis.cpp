//===- LayoutAnalysis.cpp - The layouts that users can take ---------------===//

#include "laneflow/TileLayout/LayoutAnalysis.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

void LayoutSet::grow(const LayoutSet &other) {
  for (Layout layout : other.layouts)
    if (!llvm::is_contained(layouts, layout))
      layouts.insert(llvm::lower_bound(layouts, layout), layout);
  top = other.top || layouts.size() > kBudget;
  if (top)
    layouts.clear();
}

void LayoutSet::print(raw_ostream &os) const {
  os << (top ? "{any" : "{");
  llvm::interleave(
      layouts, os, [&](Layout layout) { layout.describe(os); }, " | ");
  os << "}";
}

/// `layout` changed to agree with what was written.
static Layout conform(const Workgroup &workgroup, Layout layout,
                      Attribute written) {
  if (!layout || !written)
    return layout;
  return cast_if_present<Layout>(remember(
      workgroup.memo->attributes,
      {layout.getAsOpaquePointer(), written.getAsOpaquePointer(),
       workgroup.chip, workgroup.subgroups},
      [&]() -> Attribute {
        Layout result =
            workgroup.target->getNotation().overlay(layout, written);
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
  const Notation &notation = workgroups.getNotation();
  nodes.reserve(graph.getOperations().size());
  for (Operation *op : graph.getOperations()) {
    Node &node = nodes.emplace_back();
    node.op = op;
    node.ports = getPorts(op, graph);
    if (node.ports.empty())
      continue;
    node.workgroup = &workgroups.get(op);
    node.rule = Rule(op);
    node.answers = node.rule.getSharedAnswers(op, *node.workgroup, node.ports);
    if (!node.answers)
      node.answers = unshared.emplace_back(std::make_unique<Answers>()).get();
    for (auto [number, port] : llvm::enumerate(node.ports)) {
      if (Attribute written = notation.getWritten(op, port)) {
        node.written.resize(node.ports.size());
        node.written[number] = written;
      }
    }
    Repetition repetition = node.rule.getRepetition(op);
    node.isFree = node.written.empty() && repetition == Repetition::Free;
    node.isRepeatable =
        repetition == Repetition::Free ||
        (node.written.empty() && repetition == Repetition::Allowed);
  }
  for (const Junction &junction : graph.getJunctions())
    merges.push_back({notation.getWritten(junction), {}});
}

/// Keeps the configurations that agree with what the user wrote. For one that
/// does not, it asks the rule again with the written layout.
void LayoutAnalysis::accept(Node &node, ArrayRef<const Config *> configs,
                            bool mayRetry) {
  for (const Config *config : configs) {
    bool agrees = true;
    for (auto [port, written] : llvm::enumerate(node.written)) {
      Layout conformed =
          conform(*node.workgroup, config->layouts[port], written);
      if (conformed == config->layouts[port])
        continue;
      agrees = false;
      if (conformed && mayRetry)
        accept(node, node.adapt(port, conformed), /*mayRetry=*/false);
    }
    if (!agrees || llvm::is_contained(node.configs, config))
      continue;
    for (auto [port, layout] : llvm::zip(node.ports, config->layouts))
      if (port.operand)
        demand(port.number, LayoutSet(layout));
    node.configs.push_back(config);
    ++progress;
  }
}

void LayoutAnalysis::ask(Node &node, unsigned port, Layout layout) {
  accept(node, node.adapt(port, layout), /*mayRetry=*/true);
}

void LayoutAnalysis::seed(Node &node) {
  node.seeded = true;
  accept(node, node.offer(), /*mayRetry=*/true);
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
    LayoutSet wanted = getDemand(port.number);
    for (Layout layout : wanted.getLayouts())
      ask(node, portNumber, layout);
    // Which layouts came before top depends on the order of visits, so
    // nothing that was derived from them may stay.
    if (wanted.isTop())
      for (const Port &other : node.ports)
        if (other.operand)
          demand(other.number, wanted);
  }
}

//===----------------------------------------------------------------------===//
// Forward
//===----------------------------------------------------------------------===//

unsigned LayoutAnalysis::countOffers(unsigned number) const {
  const Junction *junction = graph.getJunction(number);
  return junction ? getMerge(*junction).layouts.size()
                  : nodes[graph.getDefiner(number)].configs.size();
}

/// Sets that only grow are the same as before if their sizes are.
bool LayoutAnalysis::isNews(unsigned &seen, unsigned count) const {
  return std::exchange(seen, count + 1) != count + 1 || hasForgotten;
}

void LayoutAnalysis::forEachOffer(unsigned number,
                                  function_ref<void(Layout)> take) {
  if (const Junction *junction = graph.getJunction(number)) {
    for (Layout layout : llvm::to_vector<8>(getMerge(*junction).layouts))
      take(layout);
    return;
  }
  const Node &producer = nodes[graph.getDefiner(number)];
  for (auto [port, each] : llvm::enumerate(producer.ports))
    if (each.number == number && !each.operand)
      for (const Config *config : producer.configs)
        if (!config->layouts[port].isShared())
          take(config->layouts[port]);
}

/// Shared layouts only flow backward, and take nothing from the budget.
static size_t countInRegisters(const LayoutAnalysis::Node &node) {
  if (!node.workgroup->chip->hasWgmma)
    return node.configs.size();
  return llvm::count_if(node.configs, [](const Config *config) {
    return llvm::none_of(config->layouts, std::mem_fn(&Layout::isShared));
  });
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
  unsigned offers = 0;
  for (const Port &port : node.ports)
    offers += port.operand ? countOffers(port.number) : 0;
  if (!isNews(node.offers, offers))
    return;
  for (auto [number, port] : llvm::enumerate(node.ports)) {
    if (!port.operand)
      continue;
    forEachOffer(port.number, [&, number = number](Layout layout) {
      // An offer that the op can take already is mostly an echo of its demand.
      if (llvm::any_of(node.configs, [&](const Config *config) {
            return config->layouts[number] == layout;
          }))
        return;
      if (countInRegisters(node) < kForwardBudget)
        ask(node, number, layout);
      else if (!crowded &&
               llvm::any_of(node.adapt(number, layout),
                            [&](const Config *config) {
                              return !llvm::is_contained(node.configs, config);
                            }))
        crowded = node.op;
    });
  }
  if (node.configs.empty())
    offerDefaults(node);
}

void LayoutAnalysis::accept(const Junction &junction, Layout layout) {
  Merge &merge = merges[graph.getNumber(junction)];
  for (Attribute written : merge.written)
    layout = conform(workgroups.get(junction.getOwner()), layout, written);
  if (!layout || layout.isShared() ||
      llvm::is_contained(merge.layouts, layout) ||
      !llvm::all_of(merge.written, [&](Attribute written) {
        return workgroups.getNotation().overlay(layout, written) == layout;
      }))
    return;
  merge.layouts.insert(llvm::lower_bound(merge.layouts, layout), layout);
  ++progress;
  for (unsigned source : junction.sourceNumbers)
    demand(source, LayoutSet(layout));
}

void LayoutAnalysis::takeOffers(const Junction &junction) {
  Merge &merge = merges[graph.getNumber(junction)];
  unsigned offers = 0;
  for (unsigned value : junction.valueNumbers)
    offers += getDemand(value).getLayouts().size();
  for (unsigned source : junction.sourceNumbers)
    offers += countOffers(source);
  if (!isNews(merge.offers, offers))
    return;
  for (unsigned value : junction.valueNumbers) {
    LayoutSet wanted = getDemand(value);
    for (Layout layout : wanted.getLayouts())
      if (merge.layouts.size() < LayoutSet::kBudget)
        accept(junction, layout);
  }
  for (unsigned source : junction.sourceNumbers)
    forEachOffer(source, [&](Layout layout) {
      if (merge.layouts.size() < kForwardBudget)
        accept(junction, layout);
      else if (!crowded && !llvm::is_contained(merge.layouts, layout))
        crowded = junction.getOwner();
    });
  if (!merge.layouts.empty())
    return;
  Value tile = junction.values.empty() ? junction.sources.front()->get()
                                       : junction.values.front();
  for (const Config &natural :
       getNaturalLayouts(workgroups.get(junction.getOwner()), tile))
    accept(junction, natural.layouts[0]);
}

void LayoutAnalysis::finish() {
  auto sortConfigs = [](Node &node) {
    if (std::exchange(node.sorted, node.configs.size()) == node.configs.size())
      return;
    llvm::sort(node.configs, [](const Config *a, const Config *b) {
      auto [x, y] = llvm::mismatch(a->layouts, b->layouts);
      return x == a->layouts.end() ? a->cost < b->cost : *x < *y;
    });
  };
  // Forgets what depends on the order of visits.
  auto settle = [&] {
    propagate();
    for (Node &node : nodes) {
      if (node.seeded && llvm::any_of(node.ports, [&](const Port &port) {
            return !port.operand && getDemand(port.number).isTop();
          })) {
        node.configs.clear();
        node.sorted = 0;
        hasForgotten = true;

        seed(node);
      }
      sortConfigs(node);
    }
  };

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
          sweepJunction(graph.getJunction(port.number));
      if (!node.ports.empty() && !node.isFree)
        takeOffers(node);
    }
    swept.reset();
    for (const Junction &junction : graph.getJunctions())
      takeOffers(junction);
    isUnsettled = progress != before;
    if (!isUnsettled)
      break;
  }
  propagate();
  llvm::for_each(nodes, sortConfigs);
}
