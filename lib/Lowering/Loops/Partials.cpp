//===- Partials.cpp - Combines what the threads of a block have reduced ---===//

#include "Partials.h"
#include "Threads/Threads.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::laneflow;

Partial laneflow::combine(IndexBuilder &b, scf::ReduceOp reduce,
                          const Partial &a, const Partial &c) {
  auto apply = [&] {
    SmallVector<Value> results;
    for (auto [region, lhs, rhs] :
         llvm::zip(reduce.getReductions(), a.values, c.values)) {
      IRMapping mapping;
      mapping.map(region.getArguments(), ValueRange{lhs, rhs});
      for (Operation &op : region.front().without_terminator())
        b.clone(op, mapping);
      results.push_back(mapping.lookupOrDefault(
          region.front().getTerminator()->getOperand(0)));
    }
    return results;
  };
  auto pickValid = [&] {
    return llvm::map_to_vector<6>(
        llvm::zip(a.values, c.values), [&](auto pair) {
          return b.select(a.valid, std::get<0>(pair), std::get<1>(pair));
        });
  };
  if (a.values.empty())
    return {};
  return {b.branch(b.both(a.valid, c.valid), apply, pickValid),
          a.valid && c.valid ? arith::OrIOp::create(b, a.valid, c.valid)
                             : Value()};
}

SmallVector<Value> laneflow::flatten(IndexBuilder &b, Partial partial) {
  if (!partial.values.empty())
    partial.values.push_back(b.materialize(partial.valid));
  return partial.values;
}

Partial laneflow::unflatten(ValueRange values) {
  return values.empty() ? Partial()
                        : Partial{values.drop_back(), values.back()};
}

Partial laneflow::reduceInBlock(IndexBuilder &b, scf::ReduceOp reduce,
                                Partial mine, const Chip &chip,
                                int64_t blockThreads) {
  bool alwaysValid = !mine.valid;
  auto transform = [&](const Partial &partial,
                       function_ref<Value(Value, size_t)> move) {
    Partial moved;
    for (auto [number, value] : llvm::enumerate(partial.values))
      moved.values.push_back(move(value, number));
    moved.valid =
        alwaysValid ? Value() : move(partial.valid, partial.values.size());
    return moved;
  };

  int64_t warp = llvm::all_of(TypeRange(ValueRange(mine.values)), isShuffleable)
                     ? chip.warpSize
                     : 1;
  for (int64_t distance = warp / 2; distance > 0; distance /= 2)
    mine = combine(b, reduce, mine, transform(mine, [&](Value value, size_t) {
                     return shuffle(b, value, gpu::ShuffleMode::XOR, distance,
                                    warp);
                   }));
  int64_t warps = blockThreads / warp;
  if (warps == 1)
    return mine;

  SmallVector<Value> buffers;
  for (Value value : flatten(b, mine))
    buffers.push_back(allocateShared(b, warps, value.getType()));
  Index thread = getThreadNumber(b);
  b.when(b.equal(b.rem(thread, warp), 0), [&] {
    Value slot = b.value(b.div(thread, warp));
    transform(mine, [&](Value value, size_t number) {
      memref::StoreOp::create(b, value, buffers[number], slot);
      return value;
    });
  });
  gpu::BarrierOp::create(b);
  auto read = [&](Value slot) {
    return transform(mine, [&](Value, size_t number) -> Value {
      return memref::LoadOp::create(b, buffers[number], slot);
    });
  };
  Partial all = unflatten(
      b.loop(1, warps, 1, flatten(b, read(b.value(0))),
             [&](Value slot, ValueRange sofar) {
               Partial before = unflatten(sofar);
               before.valid = alwaysValid ? Value() : before.valid;
               return flatten(b, combine(b, reduce, before, read(slot)));
             }));
  // In a loop, the next round must not overwrite what some thread still reads.
  Region *here = b.getBlock()->getParent();
  auto loop = here->getParentOfType<LoopLikeOpInterface>();
  if (loop && here->getParentOfType<gpu::LaunchOp>()->isAncestor(loop))
    gpu::BarrierOp::create(b);
  all.valid = alwaysValid ? Value() : all.valid;
  return all;
}
