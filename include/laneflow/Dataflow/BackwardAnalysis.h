//===- BackwardAnalysis.h - Demands that flow from uses to values ---------===//
//
// MLIR's sparse backward driver needs two helper analyses, skips code that
// they call dead, misses several kinds of edge, and is cubic in a loop's
// iter_args. This base keeps its lattices and its solver, and replaces the
// walk: edges come from a FlowGraph, and ops from an OpQueue. The solver calls
// it to start, and again whenever a state that a transfer function has read
// changes; each time it empties its queue.
//
// It converges because `meet` only ever moves a lattice towards a top that is
// finitely far away. As `meet` is commutative, associative and idempotent, the
// fixpoint does not depend on the order of visits.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H
#define LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H

#include "laneflow/Dataflow/Driver.h"

#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"
#include "llvm/Support/SaveAndRestore.h"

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

/// An analysis implements `transfer`, reading with `getDemand` and `read`, and
/// writing with `demand`. Flow through junctions is done for it.
template <typename ValueT>
class BackwardAnalysis
    : public dataflow::SparseBackwardDataFlowAnalysis<DemandLattice<ValueT>> {
public:
  using Lattice = DemandLattice<ValueT>;
  using Base = dataflow::SparseBackwardDataFlowAnalysis<Lattice>;

  BackwardAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                   const FlowGraph &graph, DriverOptions options = {})
      : Base(solver, symbols), graph(graph), options(options),
        lattices(graph, options.pooled && !options.stock),
        queue(graph, /*isForward=*/false, options.shuffle), solver(solver) {}

  /// Analyzes the whole graph, whichever of its units `top` is. MLIR's driver
  /// is done only when the solver is, so with that a second run has to follow.
  LogicalResult initialize(Operation *top) override {
    if (options.stock && !std::exchange(stockTop, top)) {
      llvm::SaveAndRestore running(isStockRunning, true);
      return Base::initialize(top);
    }
    if (!options.stock)
      queue.pushAll();
    propagate();
    if (!std::exchange(hasFinished, true))
      finish();
    return success();
  }

  LogicalResult visit(ProgramPoint *point) override {
    if (options.stock && !hasFinished) {
      llvm::SaveAndRestore running(isStockRunning, true);
      return Base::visit(point);
    }
    if (!point->isBlockStart())
      queue.push(point->getPrevOp());
    propagate();
    return success();
  }

  /// What the users of a tracked value ask of it, so far.
  const ValueT &getDemand(Value value) const {
    return getDemand(graph.getNumber(value));
  }
  const ValueT &getDemand(unsigned number) const { return lattices[number]; }

  /// The first value whose lattice `isTop()`, or null.
  Value findTop() const {
    for (auto [number, value] : llvm::enumerate(graph.getValues()))
      if (lattices[number].isTop())
        return value;
    return {};
  }

  const FlowGraph &getGraph() const { return graph; }
  uint64_t getNumVisits() const { return visits; }

protected:
  /// Passes demands from what `op` defines to its operands. `number` is its
  /// position in the graph's operations. Must be monotone.
  virtual void transfer(Operation *op, unsigned number) = 0;

  /// Runs once, inside the solver's run, when the demands have first come to
  /// rest. It may add more, and `propagate` them.
  virtual void finish() {}
  /// Has the solver run `finish`, if it has not yet.
  void awaitFinish() {
    if (!hasFinished && stockTop)
      (void)solver.initializeAndRun(stockTop);
  }

  /// From now on, `propagate` calls `onChange` for each lattice that changes.
  void watchChanges() { isWatching = true; }
  virtual void onChange(unsigned number) {}

  /// Another analysis's state. When that changes, `transfer` runs again on
  /// `op`.
  template <typename StateT, typename AnchorT>
  const StateT &read(Operation *op, AnchorT anchor) {
    return *this->template getOrCreateFor<StateT>(
        this->getProgramPointAfter(op), anchor);
  }

  /// Meets `wanted` into the lattice of a tracked value.
  void demand(Value value, const ValueT &wanted) {
    demand(graph.getNumber(value), wanted);
  }
  void demand(unsigned number, const ValueT &wanted) {
    if (meet(number, wanted) == ChangeResult::NoChange || isStockRunning)
      return;
    if (graph.getJunction(number) || isWatching)
      changed.push_back(number);
    if (!graph.getJunction(number))
      queue.push(graph.getDefiner(number));
  }

  /// Runs to the fixpoint, after calls of `demand` from `finish`.
  void propagate() {
    while (!changed.empty() || !queue.empty()) {
      if (changed.empty()) {
        unsigned number = queue.pop();
        ++visits;
        transfer(graph.getOperations()[number], number);
        continue;
      }
      unsigned number = changed.pop_back_val();
      if (const Junction *junction = graph.getJunction(number))
        for (unsigned source : junction->sourceNumbers)
          demand(source, lattices[number]);
      if (isWatching)
        onChange(number);
    }
  }

  const FlowGraph &graph;
  const DriverOptions options;

private:
  Lattice *getLattice(unsigned number) {
    Lattice *&state = lattices.states[number];
    return state ? state
                 : state = Base::getLatticeElement(graph.getValues()[number]);
  }
  ChangeResult meet(unsigned number, const ValueT &wanted) {
    if (lattices.states.empty())
      return lattices.values[number].meet(wanted);
    Lattice *state = getLattice(number);
    ChangeResult change = state->meet(wanted);
    this->propagateIfChanged(state, change);
    return change;
  }

  // The hooks of MLIR's driver, which all lead to `transfer`.
  Lattice *getLatticeElement(Value value) override {
    return graph.tracks(value) && !lattices.states.empty()
               ? getLattice(graph.getNumber(value))
               : Base::getLatticeElement(value);
  }
  void transferForStock(Operation *op) {
    std::optional<unsigned> number = queue.findNumber(op);
    if (!number)
      return;
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        this->addDependency(getLatticeElement(argument),
                            this->getProgramPointAfter(op));
    ++visits;
    transfer(op, *number);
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

  LatticeTable<Lattice, ValueT> lattices;
  OpQueue queue;
  DataFlowSolver &solver;
  /// Values whose junction's sources, or `onChange`, have yet to hear of a
  /// change.
  SmallVector<unsigned> changed;
  Operation *stockTop = nullptr;
  bool isStockRunning = false, hasFinished = false, isWatching = false;
  uint64_t visits = 0;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_BACKWARDANALYSIS_H
