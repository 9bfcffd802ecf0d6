//===- BackwardAnalysis.h - The base of every analysis --------------------===//
//
// MLIR's sparse backward driver needs two helper analyses, skips code that
// they call dead, misses several kinds of edge, and is cubic in a loop's
// iter_args. This base keeps its lattices and its solver, and replaces the
// walk: edges come from a FlowGraph, and each op is queued at most once at a
// time, last op first, so that straight-line code takes one visit per op.
//
// It converges because `meet` only ever moves a lattice towards a top that is
// finitely far away. As `meet` is commutative, associative and idempotent, the
// fixpoint does not depend on the order of visits.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H
#define LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H

#include "laneflow/Dataflow/FlowGraph.h"

#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"
#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/Support/SaveAndRestore.h"
#include <queue>

namespace mlir::laneflow {

/// The solver's state for one value. `ValueT` starts as "no demand" and has
///
///     ChangeResult meet(const ValueT &other);  // in place
///     void print(raw_ostream &os) const;
///
/// Unlike `dataflow::Lattice`, this does not compile if `meet` is missing.
template <typename ValueT>
class DemandLattice : public dataflow::AbstractSparseLattice {
public:
  using AbstractSparseLattice::AbstractSparseLattice;

  const ValueT &getValue() const { return value; }
  ChangeResult meet(const ValueT &other) { return value.meet(other); }
  ChangeResult meet(const AbstractSparseLattice &other) override {
    return meet(static_cast<const DemandLattice &>(other).value);
  }
  void print(raw_ostream &os) const override { value.print(os); }

private:
  ValueT value;
};

/// One state of the solver that holds many lattices.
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

struct DriverOptions {
  /// Uses MLIR's driver, for comparison. It needs DeadCodeAnalysis and
  /// SparseConstantPropagation in the same solver.
  bool stock = false;
  /// If not zero, seeds a scrambled visit order, which changes no result.
  uint32_t shuffle = 0;
  /// Keeps the lattices in one `LatticePool`. That saves the solver's table of
  /// 1 KiB for each value, but `lookupState` cannot find them.
  bool pooled = false;
};

/// An analysis implements `transfer`, reading with `getDemand` and writing
/// with `demand`. Flow through junctions is done for it.
template <typename ValueT>
class BackwardAnalysis
    : public dataflow::SparseBackwardDataFlowAnalysis<DemandLattice<ValueT>> {
public:
  using Lattice = DemandLattice<ValueT>;
  using Base = dataflow::SparseBackwardDataFlowAnalysis<Lattice>;

  BackwardAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                   const FlowGraph &graph, DriverOptions options = {})
      : Base(solver, symbols), graph(graph), options(options),
        lattices(graph.getValues().size()),
        queued(graph.getOperations().size()) {}

  /// Analyzes the whole graph, whichever of its units `top` is.
  LogicalResult initialize(Operation *top) override {
    if (options.stock) {
      for (auto [number, op] : llvm::enumerate(graph.getOperations()))
        stockNumbers[op] = number;
      llvm::SaveAndRestore running(isStockRunning, true);
      return Base::initialize(top);
    }
    if (options.pooled)
      pool = this->template getOrCreate<LatticePool<Lattice>>(
          this->getProgramPointAfter(top));
    if (options.shuffle) {
      for (unsigned number : llvm::seq<unsigned>(queued.size()))
        enqueue(number);
    } else {
      // The first round needs no heap, as its order is known.
      queued.set();
      for (unsigned number = queued.size(); number-- > 0; propagate())
        run(number);
    }
    propagate();
    return success();
  }

  /// Only MLIR's driver puts work on the solver's own list.
  LogicalResult visit(ProgramPoint *point) override {
    llvm::SaveAndRestore running(isStockRunning, true);
    return Base::visit(point);
  }

  /// What the users of a tracked value ask of it, so far.
  const ValueT &getDemand(Value value) const {
    return getDemand(graph.getNumber(value));
  }
  const ValueT &getDemand(unsigned number) const {
    static const ValueT none;
    const Lattice *lattice = lattices[number];
    return lattice ? lattice->getValue() : none;
  }

  /// The first value whose lattice `isTop()`, or null.
  Value findTop() const {
    for (auto [value, lattice] : llvm::zip(graph.getValues(), lattices))
      if (lattice && lattice->getValue().isTop())
        return value;
    return {};
  }

  const FlowGraph &getGraph() const { return graph; }
  uint64_t getNumVisits() const { return visits; }

protected:
  /// Passes demands from what `op` defines to its operands. `number` is its
  /// position in the graph's operations. Must be monotone.
  virtual void transfer(Operation *op, unsigned number) = 0;

  /// Meets `wanted` into the lattice of a tracked value.
  void demand(Value value, const ValueT &wanted) {
    demand(graph.getNumber(value), wanted);
  }
  void demand(unsigned number, const ValueT &wanted) {
    Lattice *lattice = getLattice(number);
    if (lattice->meet(wanted) == ChangeResult::NoChange)
      return;
    this->propagateIfChanged(lattice, ChangeResult::Change);
    if (isStockRunning)
      return;
    if (graph.getJunction(number))
      changed.push_back(number);
    else
      enqueue(graph.getDefiner(number));
  }

  /// Runs to the fixpoint, after calls of `demand` from outside `transfer`.
  void propagate() {
    while (!changed.empty() || !worklist.empty()) {
      if (!changed.empty()) {
        unsigned number = changed.pop_back_val();
        for (unsigned source : graph.getJunction(number)->sourceNumbers)
          demand(source, lattices[number]->getValue());
        continue;
      }
      auto number = static_cast<uint32_t>(worklist.top());
      worklist.pop();
      run(number);
    }
  }

  const FlowGraph &graph;
  const DriverOptions options;

private:
  Lattice *getLattice(unsigned number) {
    if (!lattices[number]) {
      Value value = graph.getValues()[number];
      lattices[number] =
          pool ? pool->create(value) : Base::getLatticeElement(value);
    }
    return lattices[number];
  }

  void run(unsigned number) {
    queued.reset(number);
    ++visits;
    transfer(graph.getOperations()[number], number);
  }

  void enqueue(unsigned number) {
    if (queued.test(number))
      return;
    queued.set(number);
    uint64_t rank = options.shuffle
                        ? size_t(llvm::hash_combine(options.shuffle, number))
                        : 0;
    worklist.push(rank << 32 | number);
  }

  // The hooks of MLIR's driver, which all lead to `transfer`.
  Lattice *getLatticeElement(Value value) override {
    return graph.tracks(value) ? getLattice(graph.getNumber(value))
                               : Base::getLatticeElement(value);
  }
  void transferForStock(Operation *op) {
    auto number = stockNumbers.find(op);
    if (number == stockNumbers.end())
      return;
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        this->addDependency(getLatticeElement(argument),
                            this->getProgramPointAfter(op));
    ++visits;
    transfer(op, number->second);
  }
  LogicalResult visitOperation(Operation *op, ArrayRef<Lattice *>,
                               ArrayRef<const Lattice *>) override {
    transferForStock(op);
    return success();
  }
  void visitBranchOperand(OpOperand &operand) override {
    transferForStock(operand.getOwner());
  }
  void visitCallOperand(OpOperand &operand) override {
    transferForStock(operand.getOwner());
  }
  void visitNonControlFlowArguments(RegionSuccessor &,
                                    ArrayRef<BlockArgument>) override {}
  using dataflow::AbstractSparseBackwardDataFlowAnalysis::setToExitState;
  void setToExitState(Lattice *) override {}

  LatticePool<Lattice> *pool = nullptr;
  SmallVector<Lattice *, 32> lattices;
  std::priority_queue<uint64_t, SmallVector<uint64_t, 32>> worklist;
  llvm::BitVector queued;
  /// Values of junctions whose sources have yet to hear of a change.
  SmallVector<unsigned> changed;
  DenseMap<Operation *, unsigned> stockNumbers;
  bool isStockRunning = false;
  uint64_t visits = 0;
};

/// A solver with one analysis loaded into it and run on a graph.
template <typename AnalysisT>
class Solved {
public:
  template <typename... Args>
  Solved(const FlowGraph &graph, DriverOptions options, Args &&...args) {
    Operation *top = graph.getUnits().front();
    // No other analysis in this solver looks the lattices up.
    options.pooled = true;
    if (options.stock) {
      solver.load<dataflow::DeadCodeAnalysis>();
      solver.load<dataflow::SparseConstantPropagation>();
      if (graph.getUnits().size() > 1)
        top = top->getParentOp();
    }
    analysis = solver.load<AnalysisT>(symbols, graph,
                                      std::forward<Args>(args)..., options);
    // No transfer function can fail.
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

#endif // LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H
