//===- FlowGraph.h - How values flow through one part ---------------------===//
//
// Control flow forwards operands to block arguments and results. This is the
// one place that knows how: over region branches, block branches, parallel
// reductions, calls, returns and launches. Analysis, selection, rewriting and
// verification all see the outcome, which is a list of junctions.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_DATAFLOW_FLOWGRAPH_H
#define LANEFLOW_DATAFLOW_FLOWGRAPH_H

#include "laneflow/Dataflow/CallGraph.h"

namespace mlir::laneflow {

/// A place where control flow merges values. A loop's junction has the block
/// argument and the result as its values, and the init and yield operands as
/// its sources. The values must share one type and one decision; a source may
/// be converted on its way in.
struct Junction {
  SmallVector<Value, 2> values;
  SmallVector<OpOperand *, 2> sources;
  /// Where the values and what the sources hold are in the graph's values.
  SmallVector<unsigned, 2> valueNumbers, sourceNumbers;
  /// Set if this is a function's result. Its values are those of the calls.
  FunctionOpInterface function;
  unsigned resultNumber = 0;

  Type getType() const;
  /// An op to report at, and to take the surrounding context from.
  Operation *getOwner() const;
};

/// The ops, values and junctions of a part that involve tracked types.
class FlowGraph {
public:
  /// MLIR's own parser and passes recurse once for each region.
  static constexpr unsigned kMaxNesting = 1000;

  FlowGraph(const CallGraph &calls, ArrayRef<Operation *> units,
            function_ref<bool(Type)> tracks);

  const CallGraph &getCallGraph() const { return calls; }
  ArrayRef<Operation *> getUnits() const { return units; }

  /// An op inside more than `kMaxNesting` regions of its unit, or null. If
  /// there is one, the graph is incomplete.
  Operation *getTooDeep() const { return tooDeep; }

  /// The ops with a tracked operand, result or block argument, in program
  /// order with an op before the ops inside it.
  ArrayRef<Operation *> getOperations() const { return operations; }
  ArrayRef<Value> getValues() const { return values; }
  ArrayRef<Junction> getJunctions() const { return junctions; }

  bool tracks(Value value) const { return numbers.contains(value.getImpl()); }
  /// The position of a tracked value in `getValues()`.
  unsigned getNumber(Value value) const { return numbers.at(value.getImpl()); }
  /// The position in `getOperations()` of the op that defines the value with
  /// this number, as a result or as an argument of one of its blocks.
  unsigned getDefiner(unsigned number) const { return definers[number]; }

  /// The junction that defines the value, or null.
  const Junction *getJunction(unsigned number) const {
    return toJunction(valueJunctions[number]);
  }
  const Junction *getJunction(Value value) const {
    return getJunction(getNumber(value));
  }
  /// The junction that the operand is forwarded to, or null.
  const Junction *getJunction(OpOperand &operand) const {
    return toJunction(operandJunctions.lookup(&operand));
  }
  unsigned getNumber(const Junction &junction) const {
    return &junction - junctions.data();
  }

private:
  class Builder;

  /// Keeps the addresses of one page near each other. Code is visited in about
  /// the order in which it was allocated, so most lookups then hit the cache.
  struct ByPage : DenseMapInfo<const void *> {
    static unsigned getHashValue(const void *key) {
      auto address = reinterpret_cast<uintptr_t>(key);
      return ((address >> 12) * 0x9E3779B97F4A7C15 >> 32) + (address >> 5);
    }
  };
  template <unsigned kInline>
  using Numbers = llvm::SmallDenseMap<const void *, unsigned, kInline, ByPage>;

  /// Junctions are counted from 1 here, and 0 is none.
  const Junction *toJunction(unsigned place) const {
    return place ? &junctions[place - 1] : nullptr;
  }

  const CallGraph &calls;
  ArrayRef<Operation *> units;
  Operation *tooDeep = nullptr;
  SmallVector<Operation *, 32> operations;
  SmallVector<Value, 32> values;
  SmallVector<unsigned, 32> definers;
  SmallVector<unsigned, 32> valueJunctions;
  std::vector<Junction> junctions;
  Numbers<64> numbers;
  Numbers<8> operandJunctions;
};

/// The op that defines `value`, as a result or as a block argument.
Operation *getOwner(Value value);

/// Visits the values that `op` owns.
template <typename VisitT>
void forEachDefined(Operation *op, VisitT visit) {
  llvm::for_each(op->getResults(), visit);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::for_each(block.getArguments(), visit);
}

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_FLOWGRAPH_H
