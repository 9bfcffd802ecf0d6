//===- Distributions.cpp - Making up layouts from shapes ------------------===//

#include "laneflow/TileLayout/Distributions.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

int32_t tile::getLargestDivisor(int64_t number, int32_t limit) {
  while (number % limit != 0)
    --limit;
  return limit;
}

void tile::spreadLanes(MutableArrayRef<Dim> dims, bool withinInst,
                       int32_t lanes) {
  int32_t stride = 1;
  for (Dim &dim : llvm::reverse(dims)) {
    int32_t room = withinInst ? dim.inst : dim.subgroup.data;
    dim.lane = {getLargestDivisor(room, lanes / stride), 1, stride};
    stride *= dim.lane.count;
  }
}

void tile::spreadRuns(MutableArrayRef<Dim> dims, int32_t run, int32_t across,
                      int32_t lanes) {
  Dim &last = dims.back();
  last.lane = {getLargestDivisor(last.subgroup.data / run, across), run, 1};
  spreadLanes(dims.drop_back(), /*withinInst=*/false, lanes / last.lane.count);
  for (Dim &dim : dims.drop_back())
    dim.lane.stride *= last.lane.count;
}

SmallVector<SmallVector<Split, 4>>
tile::cutAmongSubgroups(ArrayRef<int64_t> shape, ArrayRef<int64_t> atom,
                        int subgroups, size_t limit) {
  SmallVector<SmallVector<Split, 4>> cuts;
  SmallVector<Split, 4> cut(shape.size());
  int32_t mostBusy = 0;
  auto extend = [&](auto &self, int64_t dim, int32_t busy) -> void {
    if (dim < 0) {
      if (busy > mostBusy)
        cuts.clear();
      mostBusy = std::max(mostBusy, busy);
      if (busy == mostBusy && cuts.size() < limit)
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

SmallVector<Layout> tile::addSubgroups(MLIRContext *context,
                                       MutableArrayRef<Dim> dims, int subgroups,
                                       ArrayRef<int64_t> whole, size_t limit) {
  auto shape = llvm::map_to_vector<4>(
      dims, [](const Dim &dim) { return int64_t(dim.size); });
  SmallVector<int64_t, 4> atom;
  for (auto [number, dim] : llvm::enumerate(dims))
    atom.push_back(llvm::is_contained(whole, number) ? dim.size
                                                     : dim.lane.getPeriod());
  SmallVector<Layout> layouts;
  for (ArrayRef<Split> cut : cutAmongSubgroups(shape, atom, subgroups, limit)) {
    for (auto [dim, split] : llvm::zip(dims, cut)) {
      dim.subgroup = split;
      dim.resetInst();
    }
    layouts.push_back(Layout::make(context, dims));
  }
  return layouts;
}

void tile::useSpareIds(MutableArrayRef<Dim> dims, int64_t number, Level level,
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
