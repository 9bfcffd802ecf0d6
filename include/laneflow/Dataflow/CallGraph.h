//===- CallGraph.h - Who calls whom, and independent parts ----------------===//

#ifndef LANEFLOW_DATAFLOW_CALLGRAPH_H
#define LANEFLOW_DATAFLOW_CALLGRAPH_H

#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/DenseMap.h"

namespace mlir::laneflow {

/// Functions that reach each other by calls, in program order. Nothing flows
/// between two parts, so each can be analyzed and rewritten on its own thread.
using Part = SmallVector<Operation *, 1>;

/// A snapshot of the calls and kernel launches under a root.
///
/// Its nodes are called units: the functions with a body, and any other op
/// with regions that stands directly in a module. A callee outside the root is
/// treated like a declaration, as a pass may neither read nor change it.
class CallGraph {
public:
  /// A launch joins the kernel to the host's part only if it passes a value
  /// of a type that `tracks` accepts.
  CallGraph(Operation *root, function_ref<bool(Type)> tracks);

  ArrayRef<Operation *> getUnits() const { return units; }
  ArrayRef<Part> getParts() const { return parts; }

  /// The function that a call or launch enters; null for a declaration.
  FunctionOpInterface getCallee(Operation *site) const {
    return callees.lookup(site);
  }

  /// The calls and launches that enter `function`, in program order.
  ArrayRef<Operation *> getCallers(Operation *function) const;

  /// The calls and launches inside `unit` that enter a function with a body.
  ArrayRef<Operation *> getSites(Operation *unit) const;

  /// The unit that holds a call or launch.
  Operation *getUnit(Operation *site) const { return homes.lookup(site); }

  /// Whether `function` can reach itself.
  bool isRecursive(Operation *function) const {
    return recursive.contains(function);
  }

  /// Whether a `func.constant` names `function`, so that anyone may call it.
  bool isPassedAround(Operation *function) const {
    return passedAround.contains(function);
  }

  /// The units with every caller before its callees, recursion apart.
  SmallVector<Operation *> sortTopDown(ArrayRef<Operation *> some) const;

private:
  void findSites(Operation *root);
  void findParts(function_ref<bool(Type)> tracks);
  void findOrder();

  SmallVector<Operation *> units;
  DenseMap<Operation *, unsigned> topDownRanks;
  SmallVector<Part> parts;
  DenseMap<Operation *, FunctionOpInterface> callees;
  DenseMap<Operation *, Operation *> homes;
  DenseMap<Operation *, SmallVector<Operation *, 2>> callers, sites;
  DenseSet<Operation *> recursive, passedAround;
};

/// The operands that a call or launch passes to its callee.
MutableArrayRef<OpOperand> getPassedOperands(Operation *site);

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_CALLGRAPH_H
