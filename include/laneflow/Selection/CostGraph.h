//===- CostGraph.h - Choosing at the lowest total cost --------------------===//
//
// A cost graph has variables, each with a few choices, and tables that price
// combinations of choices. `solve` eliminates one variable after another: it
// replaces the tables that mention the variable by one table of their least
// sum, and afterwards reads the best choices back in reverse. That is exact,
// and linear on chains, trees and the narrow graphs that programs have.
//
// Where the new table would outgrow a budget, the old ones are eliminated in
// several groups (Dechter and Rish's mini-buckets). That gives a lower bound
// and a good solution, which a local search then improves.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_SELECTION_COSTGRAPH_H
#define LANEFLOW_SELECTION_COSTGRAPH_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"
#include <cstdint>
#include <vector>

namespace mlir::laneflow {

using Cost = int64_t;

/// Sums and products of costs saturate here.
inline constexpr Cost kMaxCost = Cost(1) << 61;
inline Cost addCosts(Cost a, Cost b) { return std::min(a + b, kMaxCost); }
inline Cost scaleCost(Cost cost, int64_t factor) {
  return std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(cost, factor),
                            kMaxCost);
}

struct Selection {
  /// The index of each variable's choice.
  SmallVector<unsigned, 16> choices;
  Cost cost = 0;
  /// Whether it is proven that no selection costs less.
  bool optimal = true;
};

class CostGraph {
public:
  using Variable = unsigned;

  /// The most combinations that eliminating one variable may look at.
  static constexpr int64_t kDefaultBudget = 1 << 18;

  /// Adds a variable with one choice per cost.
  Variable addVariable(ArrayRef<Cost> costs);

  /// Prices each combination of choices of distinct variables. In `costs` the
  /// last variable varies fastest.
  void addTable(ArrayRef<Variable> scope, ArrayRef<Cost> costs);

  unsigned getNumVariables() const { return sizes.size(); }
  unsigned getNumChoices(Variable variable) const { return sizes[variable]; }

  Cost evaluate(ArrayRef<unsigned> choices) const;

  /// Among equally cheap choices, the one with the lower index wins.
  Selection solve(int64_t budget = kDefaultBudget) const;

  /// For each choice of each variable, how much more than `solve`'s selection
  /// the cheapest one with that choice costs. Past the budget, the other
  /// variables keep their choices, so it is an upper bound.
  std::vector<SmallVector<Cost, 4>>
  getRegrets(int64_t budget = kDefaultBudget) const;

private:
  class Solver;

  /// A range of `scopes`, and the start of the table's entries in `costs`.
  /// Equal tables may share those.
  struct Table {
    unsigned scopeBegin, scopeSize;
    size_t costBegin;
  };

  ArrayRef<Variable> getScope(const Table &table) const {
    return ArrayRef(scopes).slice(table.scopeBegin, table.scopeSize);
  }
  size_t store(ArrayRef<Cost> entries);
  Cost lookup(const Table &table, ArrayRef<unsigned> choices) const;

  SmallVector<unsigned, 16> sizes;
  /// Where each variable's own costs start in `costs`.
  SmallVector<size_t, 16> ownCosts;
  /// Only tables of two or more variables that have a real choice.
  SmallVector<Table, 16> tables;
  SmallVector<Variable, 32> scopes;
  SmallVector<Cost, 128> costs;
  /// By their hashes, the start and size of the entries of some recent tables.
  SmallVector<std::pair<size_t, size_t>, 0> recent;
  Cost constant = 0;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_SELECTION_COSTGRAPH_H
