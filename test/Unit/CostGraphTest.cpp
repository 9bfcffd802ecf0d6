//===- CostGraphTest.cpp - Selection against exhaustive search ------------===//

#include "Exhaustive.h"
#include <gtest/gtest.h>
#include <random>

using namespace mlir;
using namespace mlir::laneflow;

static CostGraph makeGraph(uint64_t seed) {
  std::mt19937_64 random(seed);
  auto draw = [&](size_t count) {
    return llvm::map_to_vector(llvm::seq(count),
                               [&](size_t) { return Cost(random() % 50); });
  };
  CostGraph graph;
  unsigned variables = 1 + random() % 8;
  while (graph.getNumVariables() < variables)
    graph.addVariable(draw(1 + random() % 4));
  for (unsigned tables = random() % 14; tables > 0; --tables) {
    auto scope = llvm::to_vector(llvm::seq(variables));
    llvm::shuffle(scope.begin(), scope.end(), random);
    scope.truncate(std::min<size_t>(variables, 1 + random() % 3));
    size_t size = 1;
    for (unsigned variable : scope)
      size *= graph.getNumChoices(variable);
    graph.addTable(scope, draw(size));
  }
  return graph;
}

TEST(CostGraph, IsExactWithinItsBudget) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    CostGraph graph = makeGraph(seed);
    Selection selection = graph.solve();
    EXPECT_TRUE(selection.optimal) << seed;
    EXPECT_EQ(selection.cost, searchExhaustively(graph)) << seed;
    EXPECT_EQ(selection.cost, graph.evaluate(selection.choices)) << seed;
  }
}

TEST(CostGraph, RegretsAreThoseOfExhaustiveSearch) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    CostGraph graph = makeGraph(seed);
    Cost best = searchExhaustively(graph);
    std::vector<SmallVector<Cost, 4>> expected;
    for (unsigned variable : llvm::seq(graph.getNumVariables()))
      expected.emplace_back(graph.getNumChoices(variable), kMaxCost);
    forEachSelection(graph, [&](ArrayRef<unsigned> choices) {
      for (auto [regrets, choice] : llvm::zip(expected, choices))
        regrets[choice] =
            std::min(regrets[choice], graph.evaluate(choices) - best);
    });
    EXPECT_TRUE(graph.getRegrets() == expected) << seed;
  }
}

TEST(CostGraph, ClaimsNoMoreThanItProvesPastItsBudget) {
  int unproven = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    CostGraph graph = makeGraph(seed);
    Selection selection = graph.solve(/*budget=*/4);
    EXPECT_EQ(selection.cost, graph.evaluate(selection.choices)) << seed;
    EXPECT_TRUE(!selection.optimal ||
                selection.cost == searchExhaustively(graph))
        << seed;
    unproven += !selection.optimal;
  }
  EXPECT_GT(unproven, 0);
}
