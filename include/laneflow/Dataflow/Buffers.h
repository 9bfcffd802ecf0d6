//===- Buffers.h - What a memref may view, and who touches it -------------===//
//
// A *buffer* is the value at which a function first sees some memory: one of
// its parameters, an allocation, a global, or a slice of shared memory. A null
// value stands for any buffer.
//
// Sets of buffers flow forward through views, selects and junctions. They only
// grow, and end at "any buffer", so the flow converges. A call or launch
// applies its callee's summary to its own operands, so that callers do not mix.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_DATAFLOW_BUFFERS_H
#define LANEFLOW_DATAFLOW_BUFFERS_H

#include "laneflow/Dataflow/FlowGraph.h"
#include "laneflow/Target/Effects.h"

namespace mlir::laneflow {

/// A snapshot of the code under a root. Ops may be added while it is in use,
/// but none that involves memory may be erased.
class BufferAnalysis {
public:
  /// A set that would grow larger becomes "any buffer".
  static constexpr size_t kBudget = 64;
  using Buffers = SmallVector<Value, 2>;

  /// Functions outside `root` count as unknown code.
  explicit BufferAnalysis(Operation *root);
  BufferAnalysis(const BufferAnalysis &) = delete;

  const CallGraph &getCallGraph() const { return calls; }

  /// The buffers that a memref, a descriptor or an address may point into.
  Buffers getBuffers(Value memory);

  /// What a buffer of a function may be for one call or launch of it.
  Buffers getBuffersAt(Operation *site, Value buffer);

  /// What a buffer may be once parameters are followed to all callers. A
  /// parameter remains if code outside the root may pass it.
  Buffers getOrigins(Value buffer) const;

  /// The effects on buffers of `op`, of the ops inside it, and of the functions
  /// that these call or launch. Each is listed once.
  Effects getEffects(Operation *op);

  /// Whether writing one buffer of a function may change another. Those that
  /// come from outside the root may overlap, unless one is `llvm.noalias`.
  bool mayOverlap(Value a, Value b) const;

  /// Whether the order of some effect in `a` and some in `b` may matter.
  bool conflict(ArrayRef<Effect> a, ArrayRef<Effect> b) const;

  static bool isParameter(Value buffer);
  /// Whether the buffer is a global that nothing may write.
  bool isConstant(Value buffer) const;

private:
  struct Summary {
    Effects effects;
    SmallVector<Buffers, 1> results;
  };

  void report(Location loc);
  bool unite(Buffers &set, ArrayRef<Value> more);
  void findSources(Value value, Buffers &own, Buffers &sources);
  void addEffects(Operation *op, function_ref<void(Effect)> add);
  void summarize(FunctionOpInterface function);
  void findOrigins(FunctionOpInterface function, bool isOpen);
  bool mayOverlapAtOrigin(Value a, Value b) const;

  CallGraph calls;
  FlowGraph graph;
  DenseMap<Value, Buffers> solved, origins;
  /// For the functions that are called and not recursive.
  DenseMap<Operation *, Summary> summaries;
  mutable SymbolTableCollection symbols;
  bool hasReported = false;
};

/// Whether this is all of dynamic shared memory, which may also be declared as
/// a global of size 0.
bool isDynamicSharedMemory(Value value);

/// A `memref.view` with a constant place and size in a buffer of shared memory.
struct Slice {
  /// Nothing if `value` is no such view.
  static std::optional<Slice> of(Value value);

  Value pool;
  int64_t begin, end;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_BUFFERS_H
