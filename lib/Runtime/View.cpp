//===- View.cpp - The elements that a memref descriptor names -------------===//

#include "View.h"
#include "laneflow/Runtime/Runtime.h"
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

using namespace mlir::laneflow::runtime;

View::View(const void *descriptor, int64_t rank, int64_t elementBytes)
    : base(static_cast<char *const *>(descriptor)[1]), rank(rank),
      elementBytes(elementBytes),
      offset(static_cast<const int64_t *>(descriptor)[2]),
      sizes(static_cast<const int64_t *>(descriptor) + 3),
      strides(sizes + rank) {}

bool View::isEmpty() const { return std::count(sizes, sizes + rank, 0) != 0; }

std::pair<char *, char *> View::getExtent() const {
  char *begin = getFirst(), *end = begin + elementBytes;
  for (int64_t dim = 0; dim < rank; ++dim)
    (strides[dim] < 0 ? begin : end) +=
        (sizes[dim] - 1) * strides[dim] * elementBytes;
  return {begin, end};
}

namespace {
/// Strides in bytes, from the longest on, and how often each may be taken.
using Steps = std::map<int64_t, int64_t, std::greater<>>;
} // namespace

/// Whether the steps from `step` on, which add up to `reach`, can make `rest`.
static bool canCover(Steps::iterator step, int64_t reach, int64_t rest,
                     int64_t &budget) {
  if (rest < 0 || rest > reach || --budget < 0)
    return false;
  if (rest == 0 || rest == reach)
    return true;
  auto [stride, most] = *step;
  reach -= stride * most;
  for (int64_t count = std::min(most, rest / stride);
       count >= 0 && rest - count * stride <= reach && budget > 0; --count)
    if (canCover(std::next(step), reach, rest - count * stride, budget))
      return true;
  return false;
}

/// They meet if steps up from the lowest byte of one and down from the highest
/// of the other cover the distance between the two.
bool View::meets(const View &other) const {
  auto [begin, end] = getExtent();
  auto [otherBegin, otherEnd] = other.getExtent();
  if (isEmpty() || other.isEmpty() || end <= otherBegin || otherEnd <= begin)
    return false;
  int64_t distance = other.getFirst() + other.elementBytes - 1 - getFirst(),
          reach = elementBytes + other.elementBytes - 2, budget = 1 << 20;
  Steps steps = {{1, reach}};
  for (const View *view : {this, &other}) {
    for (int64_t dim = 0; dim < view->rank; ++dim) {
      int64_t most = view->sizes[dim] - 1;
      if (most == 0 || view->strides[dim] == 0)
        continue;
      int64_t stride = view->strides[dim] * view->elementBytes,
              span = std::abs(stride) * most;
      steps[std::abs(stride)] += most;
      reach += span;
      distance += (view == this) == (stride < 0) ? span : 0;
    }
  }
  return canCover(steps.begin(), reach, distance, budget);
}

static void copy(const View &from, const View &to, int64_t dim,
                 const char *source, char *target) {
  if (dim == from.rank) {
    std::memmove(target, source, from.elementBytes);
    return;
  }
  for (int64_t i = 0; i < from.sizes[dim]; ++i)
    copy(from, to, dim + 1, source + i * from.strides[dim] * from.elementBytes,
         target + i * to.strides[dim] * to.elementBytes);
}

/// An unranked memref is its rank and the address of a descriptor.
void memrefCopy(int64_t elementBytes, void *from, void *to) {
  auto getView = [&](void *unranked) {
    return View(static_cast<void **>(unranked)[1],
                *static_cast<int64_t *>(unranked), elementBytes);
  };
  View source = getView(from), target = getView(to);
  if (!std::equal(source.sizes, source.sizes + source.rank, target.sizes,
                  target.sizes + target.rank))
    return laneflowFail("the two sides of a memref.copy differ in shape");
  copy(source, target, 0, source.getFirst(), target.getFirst());
}
