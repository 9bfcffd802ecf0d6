//===- Driver.cpp - What analyses on a flow graph have in common ----------===//

#include "laneflow/Dataflow/Driver.h"

#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"

using namespace mlir;
using namespace mlir::laneflow;

void OpQueue::pushAll() {
  if (shuffle) {
    for (unsigned number : llvm::seq<unsigned>(queued.size()))
      push(number);
    return;
  }
  heap = {};
  queued.set();
  unvisited = queued.size();
}

std::optional<unsigned> OpQueue::findNumber(Operation *op) {
  if (numbers.empty()) {
    numbers.reserve(queued.size());
    for (auto [number, each] : llvm::enumerate(graph.getOperations()))
      numbers[each] = number;
  }
  auto found = numbers.find(op);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

namespace {
template <typename AnalysisT>
class Once : public AnalysisT {
public:
  using AnalysisT::AnalysisT;

  LogicalResult initialize(Operation *top) override {
    return std::exchange(hasRun, true) ? success() : AnalysisT::initialize(top);
  }

private:
  bool hasRun = false;
};
} // namespace

void laneflow::loadStockAnalyses(DataFlowSolver &solver) {
  solver.load<Once<dataflow::DeadCodeAnalysis>>();
  solver.load<Once<dataflow::SparseConstantPropagation>>();
}
