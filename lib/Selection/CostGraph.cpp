//===- CostGraph.cpp - Choosing at the lowest total cost ------------------===//

#include "laneflow/Selection/CostGraph.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/SaveAndRestore.h"
#include <queue>

using namespace mlir;
using namespace mlir::laneflow;

CostGraph::Variable CostGraph::addVariable(ArrayRef<Cost> own) {
  assert(!own.empty() && "a variable needs a choice");
  sizes.push_back(own.size());
  ownCosts.push_back(costs.size());
  llvm::append_range(costs, own);
  return sizes.size() - 1;
}

/// A large graph repeats a few tables over and over.
size_t CostGraph::store(ArrayRef<Cost> entries) {
  constexpr size_t kFewCosts = 4096, kSlots = 256;
  size_t begin = costs.size();
  if (begin > kFewCosts) {
    recent.resize(kSlots);
    auto &[known, size] = recent[llvm::hash_combine_range(entries) % kSlots];
    if (ArrayRef(costs).slice(known, size) == entries)
      return known;
    known = begin;
    size = entries.size();
  }
  llvm::append_range(costs, entries);
  return begin;
}

void CostGraph::addTable(ArrayRef<Variable> scope, ArrayRef<Cost> entries) {
  Table table{unsigned(scopes.size()), 0, costs.size()};
  for (Variable variable : scope)
    if (sizes[variable] > 1)
      scopes.push_back(variable);
  table.scopeSize = scopes.size() - table.scopeBegin;

  if (table.scopeSize == 0) {
    constant = addCosts(constant, entries.front());
  } else if (table.scopeSize == 1) {
    Cost *own = &costs[ownCosts[scopes.pop_back_val()]];
    for (auto [choice, cost] : llvm::enumerate(entries))
      own[choice] = addCosts(own[choice], cost);
  } else {
    table.costBegin = store(entries);
    tables.push_back(table);
  }
}

Cost CostGraph::lookup(const Table &table, ArrayRef<unsigned> choices) const {
  size_t index = 0;
  for (Variable variable : getScope(table))
    index = index * sizes[variable] + choices[variable];
  return costs[table.costBegin + index];
}

Cost CostGraph::evaluate(ArrayRef<unsigned> choices) const {
  Cost total = constant;
  for (auto [begin, choice] : llvm::zip_equal(ownCosts, choices))
    total = addCosts(total, costs[begin + choice]);
  for (const Table &table : tables)
    total = addCosts(total, lookup(table, choices));
  return total;
}

/// Works on a copy of the graph, to which elimination adds tables. Once every
/// variable is gone, the copy's constant is a lower bound of the total cost.
class CostGraph::Solver {
public:
  Solver(const CostGraph &original, int64_t budget)
      : original(original), work(original), budget(budget),
        nodes(original.getNumVariables()) {}

  Selection run();
  std::vector<SmallVector<Cost, 4>> getRegrets();

private:
  struct Node {
    /// The tables that mention the variable. After its elimination, only those
    /// that it consumed.
    SmallVector<unsigned, 4> tables;
    /// Estimates the logarithm of the size of the table it would leave.
    int64_t weight = 0;
    bool eliminated = false;
    /// When it was eliminated.
    unsigned rank = 0;
  };
  using Entry = std::pair<int64_t, Variable>;

  void account(unsigned table, int sign);
  void linkNewTables();
  void eliminate(Variable variable);
  void eliminateFrom(Variable variable, ArrayRef<unsigned> group,
                     ArrayRef<Variable> others, bool withOwnCosts);
  static Cost getLocalCost(const CostGraph &graph, Variable variable,
                           ArrayRef<unsigned> tables,
                           ArrayRef<unsigned> choices);
  static bool chooseBest(const CostGraph &graph, Variable variable,
                         ArrayRef<unsigned> tables,
                         MutableArrayRef<unsigned> choices);
  std::vector<SmallVector<unsigned, 4>> getOriginalTables() const;
  SmallVector<Variable, 4> getNeighbours(Variable variable) const;
  void improve(MutableArrayRef<unsigned> choices) const;

  const CostGraph &original;
  CostGraph work;
  int64_t budget;
  SmallVector<Node, 16> nodes;
  SmallVector<Variable, 16> order;
  /// Whether each variable's tables were eliminated in one group.
  bool isExact = true;
  SmallVector<bool, 32> consumed;
  std::priority_queue<Entry, SmallVector<Entry, 32>, std::greater<>> queue;
  SmallVector<Cost, 64> scratch;
};

void CostGraph::Solver::account(unsigned table, int sign) {
  ArrayRef<Variable> scope = work.getScope(work.tables[table]);
  int64_t total = 0;
  for (Variable variable : scope)
    total += llvm::Log2_32_Ceil(work.sizes[variable]);
  for (Variable variable : scope) {
    Node &node = nodes[variable];
    node.weight += sign * (total - llvm::Log2_32_Ceil(work.sizes[variable]));
    if (sign < 0 && !node.eliminated)
      queue.emplace(node.weight, variable);
  }
}

void CostGraph::Solver::linkNewTables() {
  for (unsigned table :
       llvm::seq<unsigned>(consumed.size(), work.tables.size())) {
    consumed.push_back(false);
    for (Variable variable : work.getScope(work.tables[table]))
      nodes[variable].tables.push_back(table);
    account(table, 1);
  }
}

/// Adds a table over `others`: the least sum of `group` over the variable.
void CostGraph::Solver::eliminateFrom(Variable variable,
                                      ArrayRef<unsigned> group,
                                      ArrayRef<Variable> others,
                                      bool withOwnCosts) {
  // How far each table's entry moves per step of each of `others` and, last,
  // of the variable.
  size_t width = others.size() + 1;
  SmallVector<int64_t, 32> strides(group.size() * width);
  SmallVector<const Cost *, 8> entries;
  for (auto [row, number] : llvm::enumerate(group)) {
    const Table &table = work.tables[number];
    entries.push_back(&work.costs[table.costBegin]);
    int64_t stride = 1;
    for (Variable member : llvm::reverse(work.getScope(table))) {
      strides[row * width + (llvm::find(others, member) - others.begin())] =
          stride;
      stride *= work.sizes[member];
    }
  }

  ArrayRef<Cost> own(&work.costs[work.ownCosts[variable]],
                     work.sizes[variable]);
  SmallVector<unsigned, 8> digits(others.size());
  auto advance = [&] {
    for (size_t i = others.size(); i-- > 0;) {
      bool wraps = ++digits[i] == work.sizes[others[i]];
      int64_t steps = wraps ? 1 - int64_t(std::exchange(digits[i], 0)) : 1;
      for (auto [row, entry] : llvm::enumerate(entries))
        entry += steps * strides[row * width + i];
      if (!wraps)
        return true;
    }
    return false;
  };

  scratch.clear();
  do {
    Cost best = kMaxCost;
    for (size_t choice = 0; choice < own.size(); ++choice) {
      Cost sum = withOwnCosts ? own[choice] : 0;
      for (size_t row = 0; row < entries.size(); ++row)
        sum = addCosts(sum,
                       entries[row][choice * strides[(row + 1) * width - 1]]);
      best = std::min(best, sum);
    }
    scratch.push_back(best);
  } while (advance());
  work.addTable(others, scratch);
}

void CostGraph::Solver::eliminate(Variable variable) {
  Node &node = nodes[variable];
  node.eliminated = true;
  llvm::erase_if(node.tables, [&](unsigned table) { return consumed[table]; });

  ArrayRef<unsigned> rest = node.tables;
  do {
    SmallVector<Variable, 8> others;
    int64_t size = work.sizes[variable];
    size_t taken = 0;
    for (; taken < rest.size(); ++taken) {
      size_t before = others.size();
      for (Variable member : work.getScope(work.tables[rest[taken]])) {
        if (member != variable && !llvm::is_contained(others, member)) {
          others.push_back(member);
          size = scaleCost(size, work.sizes[member]);
        }
      }
      if (size > budget && taken > 0) {
        others.truncate(before);
        break;
      }
    }
    eliminateFrom(variable, rest.take_front(taken), others,
                  /*withOwnCosts=*/rest.size() == node.tables.size());
    rest = rest.drop_front(taken);
    isExact &= rest.empty();
  } while (!rest.empty());

  linkNewTables();
  for (unsigned table : node.tables) {
    consumed[table] = true;
    account(table, -1);
  }
}

Cost CostGraph::Solver::getLocalCost(const CostGraph &graph, Variable variable,
                                     ArrayRef<unsigned> tables,
                                     ArrayRef<unsigned> choices) {
  Cost sum = graph.costs[graph.ownCosts[variable] + choices[variable]];
  for (unsigned table : tables)
    sum = addCosts(sum, graph.lookup(graph.tables[table], choices));
  return sum;
}

/// Sets the variable to its cheapest choice; returns whether that changed it.
bool CostGraph::Solver::chooseBest(const CostGraph &graph, Variable variable,
                                   ArrayRef<unsigned> tables,
                                   MutableArrayRef<unsigned> choices) {
  unsigned before = choices[variable];
  std::pair<Cost, unsigned> best = {kMaxCost, 0};
  for (unsigned choice : llvm::seq(graph.sizes[variable])) {
    choices[variable] = choice;
    best = std::min(best,
                    {getLocalCost(graph, variable, tables, choices), choice});
  }
  choices[variable] = best.second;
  return best.second != before;
}

std::vector<SmallVector<unsigned, 4>>
CostGraph::Solver::getOriginalTables() const {
  std::vector<SmallVector<unsigned, 4>> tablesOf(nodes.size());
  for (auto [number, table] : llvm::enumerate(original.tables))
    for (Variable variable : original.getScope(table))
      tablesOf[variable].push_back(number);

  return tablesOf;
}

void CostGraph::Solver::improve(MutableArrayRef<unsigned> choices) const {
  constexpr int kMaxSweeps = 8;
  std::vector<SmallVector<unsigned, 4>> tablesOf = getOriginalTables();
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
    changed = false;
    for (auto [variable, tables] : llvm::enumerate(tablesOf))
      changed |= chooseBest(original, variable, tables, choices);
  }
}

Selection CostGraph::Solver::run() {
  linkNewTables();
  // The queue holds only changed weights, which keeps it short.
  SmallVector<Entry, 32> initial;
  for (auto [variable, node] : llvm::enumerate(nodes))
    initial.emplace_back(node.weight, variable);
  llvm::sort(initial, std::greater<>());
  while (order.size() < nodes.size()) {
    bool hasChanged =
        !queue.empty() && (initial.empty() || queue.top() < initial.back());
    auto [weight, variable] = hasChanged ? queue.top() : initial.back();
    hasChanged ? queue.pop() : initial.pop_back();
    if (nodes[variable].eliminated || nodes[variable].weight != weight)
      continue;
    eliminate(variable);
    nodes[variable].rank = order.size();
    order.push_back(variable);
  }

  Selection selection;
  selection.choices.resize(nodes.size());
  for (Variable variable : llvm::reverse(order))
    chooseBest(work, variable, nodes[variable].tables, selection.choices);
  selection.cost = original.evaluate(selection.choices);
  if (selection.cost > work.constant) {
    improve(selection.choices);
    selection.cost = original.evaluate(selection.choices);
  }
  selection.optimal = selection.cost == work.constant;
  return selection;
}

/// The other variables in the tables that `variable` consumed, in the order of
/// their elimination. The first one's tables cover all of them.
SmallVector<CostGraph::Variable, 4>
CostGraph::Solver::getNeighbours(Variable variable) const {
  SmallVector<Variable, 4> others;
  for (unsigned table : nodes[variable].tables)
    for (Variable member : work.getScope(work.tables[table]))
      if (member != variable && !llvm::is_contained(others, member))
        others.push_back(member);
  llvm::sort(others, [&](Variable a, Variable b) {
    return nodes[a].rank < nodes[b].rank;
  });
  return others;
}

/// Goes through the eliminations in reverse. A variable adds its own regret to
/// that of each combination of its neighbours, and hands the least sums on to
/// the variables whose first neighbour it is.
std::vector<SmallVector<Cost, 4>> CostGraph::Solver::getRegrets() {
  std::vector<SmallVector<Cost, 4>> regrets(nodes.size());
  SmallVector<unsigned, 16> choices = run().choices;
  auto getLocalRegrets = [&](const CostGraph &graph, Variable variable,
                             ArrayRef<unsigned> tables) {
    llvm::SaveAndRestore restore(choices[variable]);
    SmallVector<Cost, 4> local;
    for (unsigned choice : llvm::seq(graph.sizes[variable])) {
      choices[variable] = choice;
      local.push_back(getLocalCost(graph, variable, tables, choices));
    }
    Cost least = *llvm::min_element(local);
    for (Cost &cost : local)
      cost -= least;
    return local;
  };
  if (!isExact) {
    for (auto [variable, tables] : llvm::enumerate(getOriginalTables()))
      regrets[variable] = getLocalRegrets(original, variable, tables);
    return regrets;
  }

  struct Bucket {
    SmallVector<Variable, 4> neighbours, children;
    /// The regret of each combination of the neighbours.
    std::vector<Cost> outside;
  };
  std::vector<Bucket> buckets(nodes.size());
  for (auto [variable, bucket] : llvm::enumerate(buckets)) {
    bucket.neighbours = getNeighbours(variable);
    if (bucket.neighbours.empty())
      bucket.outside = {0};
    else
      buckets[bucket.neighbours.front()].children.push_back(variable);
  }
  auto handOn = [&](Bucket &child, Cost regret) {
    size_t index = 0, size = 1;
    for (Variable member : child.neighbours) {
      index += size * choices[member];
      size *= work.sizes[member];
    }
    child.outside.resize(size, kMaxCost);
    child.outside[index] = std::min(child.outside[index], regret);
  };
  for (Variable variable : llvm::reverse(order)) {
    Bucket bucket = std::move(buckets[variable]);
    regrets[variable].resize(work.sizes[variable], kMaxCost);
    for (auto [index, outside] : llvm::enumerate(bucket.outside)) {
      size_t rest = index;
      for (Variable member : bucket.neighbours)
        choices[member] =
            std::exchange(rest, rest / work.sizes[member]) % work.sizes[member];
      for (auto [choice, local] : llvm::enumerate(
               getLocalRegrets(work, variable, nodes[variable].tables))) {
        choices[variable] = choice;
        Cost regret = addCosts(outside, local);
        regrets[variable][choice] = std::min(regrets[variable][choice], regret);
        for (Variable child : bucket.children)
          handOn(buckets[child], regret);
      }
    }
  }
  return regrets;
}

std::vector<SmallVector<Cost, 4>> CostGraph::getRegrets(int64_t budget) const {
  return Solver(*this, budget).getRegrets();
}

Selection CostGraph::solve(int64_t budget) const {
  return Solver(*this, budget).run();
}
