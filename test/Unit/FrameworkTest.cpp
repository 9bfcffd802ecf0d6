//===- FrameworkTest.cpp - What must not change a result ------------------===//

#include "Exhaustive.h"
#include "Generators.h"
#include "laneflow/Lowering/Passes.h"
#include "laneflow/SharedLayout/AssignSwizzles.h"
#include "laneflow/TileLayout/LayoutSelection.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/ThreadPool.h"
#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::bench;

namespace {
/// A generated module in a context of its own.
struct Sample {
  Sample(const Shape &shape, int64_t ops, uint64_t seed, unsigned threads = 1)
      : shape(shape), pool(llvm::hardware_concurrency(threads)) {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadDialect<memref::MemRefDialect, vector::VectorDialect,
                        tile::LayoutDialect>();
    if (threads > 1)
      context.setThreadPool(pool);
    module = parseSourceString<ModuleOp>(shape.generate(ops, seed), &context);
  }

  /// The dump of the lattices and decisions, and then the rewritten module.
  std::string infer(DriverOptions driver = {}) {
    Findings findings;
    InferenceOptions options{true, &findings, nullptr, driver};
    EXPECT_TRUE(succeeded(
        shape.kind == Shape::Tiles ? assignLayouts(*module, {}, options)
        : shape.kind == Shape::Loops
            ? mapLoops(*module, {}, options)
            : assignSwizzles(*module, *lookupChip("sm_90a"), options)));
    std::string text;
    llvm::raw_string_ostream os(text);
    findings.print(os);
    os << *module;
    return text;
  }

  const Shape &shape;
  llvm::DefaultThreadPool pool;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
};
} // namespace

TEST(Framework, VisitOrderChangesNothing) {
  for (const Shape &shape : getShapes())
    for (uint32_t seed : {1, 2, 3})
      EXPECT_TRUE(Sample(shape, 50, seed).infer() ==
                  Sample(shape, 50, seed).infer({false, seed}))
          << shape.name;
}

TEST(Framework, ThreadCountChangesNothing) {
  for (StringRef name : {"kernels", "callers", "nests", "buffer-callers"})
    EXPECT_TRUE(Sample(*findShape(name), 1000, 1).infer() ==
                Sample(*findShape(name), 1000, 1, 4).infer())
        << name.str();
}

TEST(Framework, StockDriverReachesTheSameFixpoint) {
  for (const Shape &shape : getShapes())
    EXPECT_TRUE(Sample(shape, 40, 1).infer() ==
                Sample(shape, 40, 1).infer({/*stock=*/true}))
        << shape.name;
}

TEST(Framework, LatticesCanBeLookedUpInOnesOwnSolver) {
  Sample sample(*findShape("chain"), 20, 1);
  CallGraph calls(*sample.module, tile::isTile);
  FlowGraph graph(calls, calls.getParts().front(), tile::isTile);
  tile::Workgroups workgroups =
      *tile::Workgroups::find(graph, {}, tile::OpLevel::Workgroup);
  SymbolTableCollection symbols;
  DataFlowSolver solver;
  solver.load<tile::LayoutAnalysis>(symbols, graph, workgroups);
  ASSERT_TRUE(succeeded(solver.initializeAndRun(*sample.module)));

  Solved<tile::LayoutAnalysis> pooled(graph, {}, workgroups);
  for (Value tile : graph.getValues()) {
    const auto *lattice =
        solver.lookupState<tile::LayoutAnalysis::Lattice>(tile);
    ASSERT_TRUE(lattice);
    EXPECT_FALSE(lattice->getValue().getLayouts().empty());
    EXPECT_TRUE(lattice->getValue().getLayouts() ==
                pooled->getDemand(tile).getLayouts());
  }
}

TEST(Framework, SelectionEqualsExhaustiveSearch) {
  int searched = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Sample sample(*findShape(seed % 4 ? "kernels" : "conflicts"),
                  seed % 4 ? 2 : 10, seed);
    CallGraph calls(*sample.module, tile::isTile);
    FlowGraph graph(calls, calls.getParts().front(), tile::isTile);
    tile::Workgroups workgroups =
        *tile::Workgroups::find(graph, {}, tile::OpLevel::Workgroup);
    Solved<tile::LayoutAnalysis> analysis(graph, {}, workgroups);
    tile::LayoutSelection selection(*analysis);

    const CostGraph &costs = selection.getCostGraph();
    Cost combinations = 1;
    for (unsigned variable : llvm::seq(costs.getNumVariables()))
      combinations = scaleCost(combinations, costs.getNumChoices(variable));
    EXPECT_TRUE(selection.isOptimal()) << seed;
    if (combinations > 300000)
      continue;
    ++searched;
    EXPECT_EQ(selection.getSelection().cost, searchExhaustively(costs)) << seed;
  }
  EXPECT_GT(searched, 10);
}
