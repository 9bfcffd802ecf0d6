//===- Reductions.cpp - Reductions over lanes and subgroups ---------------===//

#include "Threads/Threads.h"
#include "laneflow/Lowering/Distribution.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

static Value combineWith(IndexBuilder &b, vector::CombiningKind kind, Value a,
                         Value c) {
  return a ? vector::makeArithReduction(b, b.getLoc(), kind, a, c) : c;
}

/// The reduced dimensions become units.
Layout Distribution::dropReduced(Layout layout, ArrayRef<int64_t> reduced) {
  SmallVector<Dim, 4> dims(layout.getDims());
  for (int64_t dim : reduced)
    dims[dim] = Dim();
  return Layout::make(layout.getContext(), dims);
}

LogicalResult Distribution::distributeReduction(Operation *op,
                                                vector::CombiningKind kind,
                                                Value init,
                                                ArrayRef<int64_t> reduced) {
  Value source = op->getOperand(0);
  Layout layout = getLayout(source), kept = dropReduced(layout, reduced);
  Registers partial(kept.getNumRegisters());
  for (auto [number, value] : llvm::enumerate(get(source))) {
    SmallVector<int64_t, 4> element = layout.getRegisterOffsets(number);
    for (int64_t dim : reduced)
      element[dim] = 0;
    Value &slot = partial[kept.getRegister(element)];
    slot = combineWith(b, kind, slot, value);
  }
  if (failed(combineAcross(partial, layout, reduced, kind)))
    return failure();

  size_t next = 0;
  define(op->getResult(0), [&](ArrayRef<int64_t> element) {
    return combineWith(b, kind, init ? at(init, element) : Value(),
                       partial[next++]);
  });
  return success();
}

/// Every thread that holds a result element ends up with the same bits, because
/// all combine the same values in the same order, or commutatively.
LogicalResult Distribution::combineAcross(Registers &partial, Layout layout,
                                          ArrayRef<int64_t> reduced,
                                          vector::CombiningKind kind) {
  Layout kept = dropReduced(layout, reduced);
  auto combine = [&](Value a, Value c) { return combineWith(b, kind, a, c); };

  // Across lanes: a butterfly, or else each lane reads all the others.
  int64_t lanes = getNumIds(&Dim::lane);
  for (int64_t dim : reduced) {
    Split split = layout.getDims()[dim].lane;
    if (llvm::isPowerOf2_32(split.count) && llvm::isPowerOf2_32(split.stride)) {
      for (int32_t distance = split.count / 2; distance > 0; distance /= 2)
        for (Value &value : partial)
          value = combine(value, shuffle(b, value, gpu::ShuffleMode::XOR,
                                         distance * split.stride, lanes));
      continue;
    }
    SmallVector<Dim, 4> others(layout.getDims());
    others.erase(others.begin() + dim);
    Index first = getOwnerId(others, &Dim::lane);
    for (Value &value : partial) {
      Value all;
      for (int32_t place : llvm::seq(split.count))
        all = combine(all, shuffle(b, value, gpu::ShuffleMode::IDX,
                                   b.add(first, place * split.stride), lanes));
      value = all;
    }
  }

  // Across subgroups: each publishes its partial results, and reads all.
  int64_t sharers = 1;
  Index position = b.constant(0);

  for (int64_t dim : reduced) {
    Split split = layout.getDims()[dim].subgroup;
    position =
        b.add(b.mul(position, split.count), getPlace(split, &Dim::subgroup));
    sharers *= split.count;
  }
  if (sharers > 1) {
    int64_t elements = llvm::product_of(kept.getShape());
    Slots own = getSlots(kept), all{own.base, {}};
    for (int64_t sharer : llvm::seq(sharers))
      for (int64_t slot : own.slots)
        all.slots.push_back(sharer * elements + slot);
    own.base = b.add(own.base, b.mul(position, elements));
    Value writes = isOwner(layout, &Dim::subgroup);
    FailureOr<Registers> received =
        exchange(sharers * elements, b.both(writes, isOwner(kept, &Dim::lane)),
                 partial, own, all);
    if (failed(received))
      return failure();
    llvm::fill(partial, Value());
    for (auto [number, value] : llvm::enumerate(*received))
      partial[number % partial.size()] =
          combine(partial[number % partial.size()], value);
  }
  return success();
}
