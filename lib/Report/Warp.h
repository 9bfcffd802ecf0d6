//===- Warp.h - The indices and addresses of one warp -----------*- C++ -*-===//
//
// Follows code for all lanes at once, far enough to know where they access
// memory. Scalars are folded. What is loaded or does not fold is made up, as a
// hash of what it comes from, so lanes that would agree still do. Long loops
// are sampled.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_REPORT_WARP_H
#define LANEFLOW_LIB_REPORT_WARP_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::laneflow {

/// The bits of one number, or a memref's base address, offset, sizes and
/// strides. Any other value, and a made-up float, is a hash and a zero.
using Fields = SmallVector<int64_t, 2>;
using Dim3 = std::array<int64_t, 3>;

/// What all warps of one call of a host function share.
struct Arena {
  /// Far enough from all others. Memory that is not global is negative.
  int64_t allocate(Value buffer, bool isGlobal);
  Value getBuffer(int64_t address) const;

  SymbolTableCollection &symbols;
  /// What a dynamic size is taken to be, and the bound of made-up integers.
  int64_t dynamicSize, range;
  bool hasAssumedSize = false;
  SmallVector<Value> buffers;
};

class Warp {
public:
  /// One bit for each lane.
  using Mask = uint64_t;
  struct Request {
    Operation *op;
    int64_t bytes;
    /// Nothing for a lane that takes no part.
    SmallVector<std::optional<int64_t>> addresses;
    /// How many requests this one stands for.
    double weight;
  };

  /// Host code, of which each op is reached once, whatever guards it.
  Warp(Arena &arena, function_ref<void(gpu::LaunchFuncOp, Warp &)> onLaunch)
      : arena(arena), onLaunch(onLaunch) {}
  /// The `lanes` threads of a block from `firstThread` on.
  struct Place {
    Dim3 grid, block, blockId;
    int64_t firstThread, lanes;
  };
  Warp(Arena &arena, const Place &place,
       function_ref<void(const Request &)> onRequest)
      : arena(arena), place(place), onRequest(onRequest) {}

  /// Parameters past `arguments` are made up.
  void run(FunctionOpInterface function, ArrayRef<Fields> arguments = {});
  const Fields &get(Value value, unsigned lane = 0);

private:
  /// How a piece of code is reached.
  struct Path {
    Mask mask;
    double weight = 1;
    /// The loops around it that run more than once.
    unsigned loops = 0;
  };

  bool isHost() const { return bool(onLaunch); }
  void set(Value value, unsigned lane, Fields fields);
  int64_t resolve(OpFoldResult index, unsigned lane);
  void assign(ValueRange to, ValueRange from, Mask mask);
  Fields invent(Value value, uint64_t seed,
                ArrayRef<int64_t> dynamicSizes = {});

  void run(Region &region, Path path, ValueRange results = {});
  void run(Operation *op, Path path);
  void run(LoopLikeOpInterface loop, Path path, size_t dim);
  void run(scf::IfOp branch, Path path);
  void run(scf::WhileOp loop, Path path);
  void call(CallOpInterface op, Path path);
  bool access(Operation *op, Path path);
  void compute(Operation *op, unsigned lane);
  std::optional<int64_t> getId(Operation *op, unsigned lane) const;
  std::optional<Fields> evaluate(Operation *op, unsigned lane);
  std::optional<int64_t> fold(Operation *op, unsigned lane);

  Arena &arena;
  Place place{{}, {}, {}, 0, 1};
  function_ref<void(gpu::LaunchFuncOp, Warp &)> onLaunch;
  function_ref<void(const Request &)> onRequest;
  DenseMap<Value, std::vector<Fields>> values;
  /// The functions under way, and on the host also those that are done.
  DenseSet<Operation *> entered;
  int64_t steps = 0;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_REPORT_WARP_H
