//===- UniformCode.h - One program, run by many threads -------------------===//
//
// The code between the levels of a loop nest, and all of a tile kernel, is
// written as if one thread ran it, yet all threads of a team do. Pure ops and
// loads are simply repeated by each. What remains to be arranged is that side
// effects happen once, and that memory accesses of different threads keep the
// order of the program.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_UNIFORMCODE_H
#define LANEFLOW_LIB_LOWERING_UNIFORMCODE_H

#include "laneflow/Dataflow/FlowGraph.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::laneflow {

class UniformCode {
public:
  /// Stands for an assignment of memory to threads. Two accesses with the same
  /// one, unless it is null, touch any element from the same thread.
  using Owner = std::pair<const void *, const void *>;

  struct Options {
    /// Whether the team is one subgroup and not a block.
    bool isSubgroup = false;
    bool argumentsMayAlias = true;
    /// Whether ops that are not collective are left as per-thread code.
    bool keepScalarEffects = false;
    /// Accepts the ops that share their work among the team by themselves.
    function_ref<bool(Operation *)> isCollective;
    function_ref<Owner(Operation *)> getOwner;
    /// If set, buffers are traced through its junctions and calls.
    const FlowGraph *graph = nullptr;
  };

  explicit UniformCode(const Options &options) : options(options) {}

  /// Guards side effects and inserts barriers in functions or launches, which
  /// must come with callees first. It erases no op.
  void run(ArrayRef<Operation *> scopes);

private:
  struct Access {
    /// Null for any buffer.
    const void *buffer;
    bool isArgument, isWrite;
    Owner owner;

    auto tie() const { return std::tie(buffer, isArgument, isWrite, owner); }
    bool operator==(const Access &other) const { return tie() == other.tie(); }
  };
  using Accesses = SmallVector<Access, 4>;

  /// The accesses before the first barrier of some code, and after its last.
  struct Summary {
    Accesses head, tail;
    bool alwaysWaits = false;
    bool mustRunOnce = false;
  };

  static void add(Accesses &to, ArrayRef<Access> accesses);
  void addBuffers(Value memory, Access access, Accesses &to);
  void addEffects(Operation *op, Owner owner, Accesses &to, bool &hasEffects);
  bool conflict(ArrayRef<Access> earlier, ArrayRef<Access> later) const;
  bool hasCollective(Operation *op);

  Summary visit(Block &block);
  Summary visit(Operation *op);
  Summary visitRegions(Operation *op);
  void runOnce(Operation *op);
  void wait(IndexBuilder &b) const;

  Options options;
  DenseMap<Operation *, Summary> functions;
  DenseMap<Operation *, bool> collective;
  SmallPtrSet<Operation *, 8> entered;
  SmallVector<Operation *> guarded;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_UNIFORMCODE_H
