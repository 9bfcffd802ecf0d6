//===- ForwardAnalysis.h - Facts that flow from values to uses ------------===//
//
// The mirror image of BackwardAnalysis. Unlike MLIR's forward driver it needs
// no other analysis, and skips no code. It converges because `join` only ever
// moves a lattice towards a top that is finitely far away.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_DATAFLOW_FORWARDANALYSIS_H
#define LANEFLOW_DATAFLOW_FORWARDANALYSIS_H

#include "laneflow/Dataflow/Driver.h"

namespace mlir::laneflow {

/// The solver's state for one value. `ValueT` starts at its most hopeful and
/// has
///
///     ChangeResult join(const ValueT &other);  // in place
///     void print(raw_ostream &os) const;
template <typename ValueT>
class FactLattice : public dataflow::AbstractSparseLattice {
public:
  using AbstractSparseLattice::AbstractSparseLattice;

  const ValueT &getValue() const { return value; }
  ChangeResult join(const ValueT &other) { return value.join(other); }
  ChangeResult join(const AbstractSparseLattice &other) override {
    return join(static_cast<const FactLattice &>(other).value);
  }
  void print(raw_ostream &os) const override { value.print(os); }

private:
  ValueT value;
};

/// An analysis implements `transfer`, reading with `getFact` and `read`, and
/// writing with `learn`. Flow through junctions is done for it.
template <typename ValueT>
class ForwardAnalysis : public DataFlowAnalysis {
public:
  using Lattice = FactLattice<ValueT>;

  ForwardAnalysis(DataFlowSolver &solver, SymbolTableCollection &,
                  const FlowGraph &graph, DriverOptions options = {})
      : DataFlowAnalysis(solver), graph(graph), lattices(graph, options.pooled),
        queue(graph, /*isForward=*/true, options.shuffle) {}

  /// Analyzes the whole graph, whichever of its units `top` is.
  LogicalResult initialize(Operation *top) override {
    queue.pushAll();
    propagate();
    return success();
  }

  LogicalResult visit(ProgramPoint *point) override {
    if (!point->isBlockStart())
      queue.push(point->getPrevOp());
    propagate();
    return success();
  }

  /// What is known of a tracked value, so far.
  const ValueT &getFact(Value value) const {
    return lattices[graph.getNumber(value)];
  }

  const FlowGraph &getGraph() const { return graph; }

protected:
  /// Passes facts from the operands of `op` to the values that it defines. For
  /// those of junctions, it adds what does not come from their sources. Must be
  /// monotone.
  virtual void transfer(Operation *op) = 0;

  /// Joins `fact` into the lattice of a tracked value.
  void learn(Value value, const ValueT &fact) {
    if (join(graph.getNumber(value), fact) == ChangeResult::Change)
      changed.push_back(value);
  }

  /// Another analysis's state. When that changes, `transfer` runs again on
  /// `op`.
  template <typename StateT, typename AnchorT>
  const StateT &read(Operation *op, AnchorT anchor) {
    return *getOrCreateFor<StateT>(getProgramPointAfter(op), anchor);
  }

  const FlowGraph &graph;

private:
  ChangeResult join(unsigned number, const ValueT &fact) {
    if (lattices.states.empty())
      return lattices.values[number].join(fact);
    Lattice *&state = lattices.states[number];
    if (!state)
      state = getOrCreate<Lattice>(graph.getValues()[number]);
    ChangeResult change = state->join(fact);
    propagateIfChanged(state, change);
    return change;
  }

  void propagate() {
    while (!changed.empty() || !queue.empty()) {
      if (changed.empty()) {
        transfer(graph.getOperations()[queue.pop()]);
        continue;
      }
      Value value = changed.pop_back_val();
      for (OpOperand &use : value.getUses()) {
        if (const Junction *junction = graph.getJunction(use))
          for (Value merged : junction->values)
            learn(merged, getFact(value));
        else
          queue.push(use.getOwner());
      }
    }
  }

  LatticeTable<Lattice, ValueT> lattices;
  OpQueue queue;
  /// Values whose users have yet to hear of a change.
  SmallVector<Value> changed;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_FORWARDANALYSIS_H
