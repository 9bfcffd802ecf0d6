//===- Mirrors.cpp - Device copies of host memory -------------------------===//

#include "Mirrors.h"
#include "laneflow/Runtime/Runtime.h"
#include <algorithm>

using namespace mlir::laneflow::runtime;

/// The first range that ends after `host`.
Mirrors::Ranges::iterator Mirrors::findFirstFrom(char *host) {
  auto next = ranges.upper_bound(host);
  if (next != ranges.begin() &&
      std::prev(next)->first + std::prev(next)->second.bytes > host)
    return std::prev(next);
  return next;
}

void Mirrors::reserve(char *host, size_t bytes) {
  char *begin = host, *end = host + std::max<size_t>(bytes, 1);
  for (auto range = findFirstFrom(host);
       range != ranges.end() && range->first < end; ++range) {
    char *rangeEnd = range->first + range->second.bytes;
    if (range->first <= host && host + bytes <= rangeEnd)
      return;
    begin = std::min(begin, range->first);
    end = std::max(end, rangeEnd);
  }
  if (bytes == 0)
    return;
  release(begin, end - begin, kLaneflowWrite);
  ranges[begin] = {size_t(end - begin)};
}

char *Mirrors::map(char *host, bool isWritten) {
  auto range = findFirstFrom(host);
  // Only an empty buffer has no range, and no kernel touches that.
  if (range == ranges.end() || range->first > host)
    return nullptr;
  auto &[begin, mirror] = *range;
  if (!mirror.allocation) {
    mirror.allocation = static_cast<char *>(device.allocate(mirror.bytes));
    if (!mirror.allocation)
      return nullptr;
    device.copy(mirror.allocation, begin, mirror.bytes);
  }
  mirror.isNewer |= isWritten;
  return mirror.allocation + (host - begin);
}

void Mirrors::release(char *host, size_t bytes, int64_t use) {
  auto range = host ? findFirstFrom(host) : ranges.begin();
  while (range != ranges.end() && (!host || range->first < host + bytes)) {
    auto &[begin, mirror] = *range;
    bool isDead =
        use == kLaneflowFree &&
        (!host || (host <= begin && begin + mirror.bytes <= host + bytes));
    if (mirror.isNewer && !isDead && !hasFailed())
      device.copy(begin, mirror.allocation, mirror.bytes);
    mirror.isNewer = false;
    if (use == kLaneflowRead) {
      ++range;
      continue;
    }
    if (mirror.allocation)
      device.release(mirror.allocation);
    range = ranges.erase(range);
  }
}
