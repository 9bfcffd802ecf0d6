//===- Driver.h - What analyses on a flow graph have in common ------------===//

#ifndef LANEFLOW_DATAFLOW_DRIVER_H
#define LANEFLOW_DATAFLOW_DRIVER_H

#include "laneflow/Dataflow/FlowGraph.h"

#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Hashing.h"
#include <queue>

namespace mlir::laneflow {

struct DriverOptions {
  /// Uses MLIR's backward driver, for comparison. It needs DeadCodeAnalysis and
  /// SparseConstantPropagation in the same solver.
  bool stock = false;
  /// If not zero, seeds a scrambled visit order, which changes no result.
  uint32_t shuffle = 0;
  /// Keeps the lattice values in one array. That saves the solver's state and
  /// table of 1 KiB for each, but other analyses cannot look them up.
  bool pooled = false;
};

/// One state of the solver that holds many lattices, for a driver of your own.
template <typename LatticeT>
class LatticePool : public AnalysisState {
public:
  using AnalysisState::AnalysisState;

  LatticeT *create(Value value) {
    return new (lattices.Allocate()) LatticeT(value);
  }
  void print(raw_ostream &os) const override { os << "lattices"; }

private:
  llvm::SpecificBumpPtrAllocator<LatticeT> lattices;
};

/// The lattice values of a graph, by their numbers: in one array, or in the
/// states that the solver holds.
template <typename LatticeT, typename ValueT>
class LatticeTable {
public:
  LatticeTable(const FlowGraph &graph, bool isPooled)
      : values(isPooled ? graph.getValues().size() : 0),
        states(isPooled ? 0 : graph.getValues().size()) {}

  const ValueT &operator[](unsigned number) const {
    static const ValueT initial;
    if (states.empty())
      return values[number];
    return states[number] ? states[number]->getValue() : initial;
  }

  /// One of these two is empty.
  SmallVector<ValueT, 0> values;
  SmallVector<LatticeT *, 0> states;
};

/// The ops of a graph that have to be visited, by their numbers. Unlike the
/// solver's own list it holds each at most once, and gives them out in the
/// direction of the flow, so that straight-line code takes one visit per op.
class OpQueue {
public:
  OpQueue(const FlowGraph &graph, bool isForward, uint32_t shuffle)
      : graph(graph), flip(isForward ? ~0U : 0), shuffle(shuffle),
        queued(graph.getOperations().size()) {}

  /// Queues every op. That round needs no heap, as its order is known.
  void pushAll();
  void push(unsigned number) {
    if (queued.test(number))
      return;
    queued.set(number);
    uint64_t rank = shuffle ? size_t(llvm::hash_combine(shuffle, number)) : 0;
    heap.push(rank << 32 | (number ^ flip));
  }
  /// Does nothing for an op that is not in the graph.
  void push(Operation *op) {
    if (std::optional<unsigned> number = findNumber(op))
      push(*number);
  }

  bool empty() const { return heap.empty() && unvisited == 0; }
  unsigned pop() {
    unsigned number = 0;
    if (heap.empty()) {
      number = flip ? queued.size() - unvisited-- : --unvisited;
    } else {
      number = uint32_t(heap.top()) ^ flip;
      heap.pop();
    }
    queued.reset(number);
    return number;
  }

  std::optional<unsigned> findNumber(Operation *op);

private:
  const FlowGraph &graph;
  uint32_t flip, shuffle;
  unsigned unvisited = 0;
  llvm::BitVector queued;
  std::priority_queue<uint64_t, SmallVector<uint64_t, 32>> heap;
  /// Filled when it is first needed.
  DenseMap<Operation *, unsigned> numbers;
};

/// Loads upstream's DeadCodeAnalysis and SparseConstantPropagation, for the
/// stock driver. A second run of the solver does not repeat their work.
void loadStockAnalyses(DataFlowSolver &solver);

/// A solver with one analysis loaded into it and run on a graph.
template <typename AnalysisT>
class Solved {
public:
  template <typename... Args>
  Solved(const FlowGraph &graph, DriverOptions options, Args &&...args)
      : Solved([](DataFlowSolver &) {}, graph, options,
               std::forward<Args>(args)...) {}

  /// `loadOthers` loads the analyses that this one reads.
  template <typename... Args>
  Solved(function_ref<void(DataFlowSolver &)> loadOthers,
         const FlowGraph &graph, DriverOptions options, Args &&...args) {
    Operation *top = graph.getUnits().front();
    // No other analysis in this solver looks the lattices up.
    options.pooled = true;
    loadOthers(solver);
    if (options.stock) {
      loadStockAnalyses(solver);
      if (graph.getUnits().size() > 1)
        top = top->getParentOp();
    }
    analysis = solver.load<AnalysisT>(symbols, graph,
                                      std::forward<Args>(args)..., options);
    // No transfer function can fail.
    (void)solver.initializeAndRun(top);
    if (options.stock)
      (void)solver.initializeAndRun(top);
  }

  AnalysisT &operator*() const { return *analysis; }
  AnalysisT *operator->() const { return analysis; }

private:
  SymbolTableCollection symbols;
  DataFlowSolver solver;
  AnalysisT *analysis;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_DRIVER_H
