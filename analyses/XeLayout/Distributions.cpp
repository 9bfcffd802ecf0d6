//===- Distributions.cpp - Making up layouts from shapes ------------------===//

#include "laneflow/XeLayout/Distributions.h"
#include "laneflow/Target/XeInstructions.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

/// Tiles of high rank have many cuts; those that split outer dimensions win.
static constexpr size_t kMaxCuts = 7;

static int32_t getLargestDivisor(int64_t number, int32_t limit) {
  while (number % limit != 0)
    --limit;
  return limit;
}

void xe::spreadLanes(MutableArrayRef<Dim> dims, bool withinInst) {
  int32_t stride = 1;
  for (Dim &dim : llvm::reverse(dims)) {
    int32_t room = withinInst ? dim.inst : dim.subgroup.data;
    dim.lane = {getLargestDivisor(room, kSubgroupSize / stride), 1, stride};
    stride *= dim.lane.count;
  }
}

SmallVector<SmallVector<Split, 4>>
xe::cutAmongSubgroups(ArrayRef<int64_t> shape, ArrayRef<int64_t> atom,
                      int subgroups) {
  SmallVector<SmallVector<Split, 4>> cuts;
  SmallVector<Split, 4> cut(shape.size());
  int32_t mostBusy = 0;
  auto extend = [&](auto &self, int64_t dim, int32_t busy) -> void {
    if (dim < 0) {
      if (busy > mostBusy)
        cuts.clear();
      mostBusy = std::max(mostBusy, busy);
      if (busy == mostBusy && cuts.size() < kMaxCuts)
        cuts.push_back(cut);
      return;
    }
    for (int32_t count = 1; count * busy <= subgroups; ++count) {
      if (shape[dim] / atom[dim] % count != 0)
        continue;
      cut[dim] = {count, int32_t(shape[dim] / count), busy};
      self(self, dim - 1, busy * count);
    }
  };
  extend(extend, int64_t(shape.size()) - 1, 1);
  return cuts;
}

SmallVector<Layout> xe::getNaturalLayouts(MLIRContext *context,
                                          ArrayRef<int64_t> shape,
                                          int elementBits, int subgroups,
                                          ArrayRef<int64_t> whole) {
  SmallVector<Dim, 4> dims = llvm::map_to_vector<4>(shape, Dim::whole);
  spreadLanes(dims, /*withinInst=*/false);
  if (elementBits == 8 && shape.back() % (int64_t(2) * kSubgroupSize) == 0)
    dims.back().lane.data = 2;

  SmallVector<int64_t, 4> atom;
  for (auto [number, dim] : llvm::enumerate(dims))
    atom.push_back(llvm::is_contained(whole, number) ? dim.size
                                                     : dim.lane.getPeriod());
  SmallVector<Layout> layouts;
  for (ArrayRef<Split> cut : cutAmongSubgroups(shape, atom, subgroups)) {
    for (auto [dim, split] : llvm::zip(dims, cut)) {
      dim.subgroup = split;
      dim.resetInst();
    }
    layouts.push_back(Layout::get(context, dims));
  }
  return layouts;
}

void xe::useSpareIds(MutableArrayRef<Dim> dims, int64_t number, Level level,
                     int32_t total, int32_t atom) {
  Dim &dim = dims[number];
  int32_t atoms = dim.size / atom;

  // Spare ids start at 1 or where some dimension's ids end.
  SmallVector<int32_t, 4> starts = {1};
  for (const Dim &other : dims)
    starts.push_back((other.*level).stride * (other.*level).count);

  Split best;
  for (int32_t start : starts) {
    std::optional<int32_t> end;
    for (const Dim &other : dims)
      if (Split split = other.*level; split.count > 1 && split.stride >= start)
        end = std::min(split.stride, end.value_or(split.stride));
    int32_t count = end ? std::gcd(atoms, *end / start)
                        : getLargestDivisor(atoms, std::max(1, total / start));
    if (count > best.count)
      best = {count, level == &Dim::lane ? atom : dim.size / count, start};
  }
  if (best.count > 1) {
    dim.*level = best;
    dim.resetInst();
  }
}
