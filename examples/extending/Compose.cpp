//===- Compose.cpp - Laneflow's analyses in a solver of one's own ---------===//

#include "laneflow/Dataflow/Divisibility.h"
#include "laneflow/LoopMapping/StrideAnalysis.h"
#include "laneflow/Lowering/Passes.h"

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::laneflow;

namespace {
struct Verdict {
  bool isSafe = true;

  ChangeResult join(const Verdict &other) {
    return !other.isSafe && std::exchange(isSafe, false)
               ? ChangeResult::Change
               : ChangeResult::NoChange;
  }
  void print(raw_ostream &os) const {
    os << (isSafe ? "even and small" : "other");
  }
};

/// Finds the indices that are even and fit 16 bits, from one analysis of
/// upstream's and one of Laneflow's.
struct SmallEvens : ForwardAnalysis<Verdict> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SmallEvens)
  using ForwardAnalysis::ForwardAnalysis;

  void transfer(Operation *op) override {
    forEachDefined(op, [&](Value value) {
      if (!value.getType().isIndex())
        return;
      const IntegerValueRange &range =
          read<dataflow::IntegerValueRangeLattice>(op, value).getValue();
      int zeros =
          read<DivisibilityAnalysis::Lattice>(op, value).getValue().count;
      learn(value, {zeros > 0 && (range.isUninitialized() ||
                                  range.getValue().umax().isIntN(16))});
    });
  }
};
} // namespace

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: compose FILE.mlir forwards|backwards\n";
    return 2;
  }
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  CallGraph calls(*module, loops::movesAddresses);
  FlowGraph graph(calls, calls.getUnits(), loops::movesAddresses);
  SymbolTableCollection symbols;
  DataFlowSolver solver;
  loops::StrideAnalysis *strides = nullptr;
  SmallEvens *evens = nullptr;
  std::vector<std::function<void()>> loads = {
      [&] { dataflow::loadBaselineAnalyses(solver); },
      [&] { solver.load<dataflow::IntegerRangeAnalysis>(); },
      [&] { solver.load<DivisibilityAnalysis>(symbols, graph); },
      [&] {
        strides = solver.load<loops::StrideAnalysis>(
            symbols, graph, loops::Integers::FromSolver);
      },
      [&] { evens = solver.load<SmallEvens>(symbols, graph); }};
  if (StringRef(argv[2]) == "backwards")
    std::reverse(loads.begin(), loads.end());
  for (const std::function<void()> &load : loads)
    load();
  if (failed(solver.initializeAndRun(*module)))
    return 1;

  module->walk([&](scf::ParallelOp loop) {
    for (Value index : loop.getInductionVars()) {
      evens->getFact(index).print(llvm::outs());
      strides->describe(index, llvm::outs() << ", moves ");
      llvm::outs() << "\n";
    }
  });
}
