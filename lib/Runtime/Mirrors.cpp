//===- Mirrors.cpp - Copies of memory on the other side of the bus --------===//

#include "Mirrors.h"
#include "laneflow/Runtime/Runtime.h"
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

using namespace mlir::laneflow::runtime;

/// The first range that ends after `home`.
Mirrors::Ranges::iterator Mirrors::findFirstFrom(char *home) {
  auto next = ranges.upper_bound(home);
  if (next != ranges.begin() &&
      std::prev(next)->first + std::prev(next)->second.bytes > home)
    return std::prev(next);
  return next;
}

void Mirrors::reserve(char *home, size_t bytes) {
  if (std::exchange(isMapping, false))
    demands.clear();
  if (bytes == 0)
    return;
  char *begin = home, *end = home + bytes;
  for (auto range = findFirstFrom(home);
       range != ranges.end() && range->first < end; ++range) {
    char *rangeEnd = range->first + range->second.bytes;
    if (range->first <= home && home + bytes <= rangeEnd)
      return;
    begin = std::min(begin, range->first);
    end = std::max(end, rangeEnd);
  }
  release(begin, end - begin, kLaneflowWrite);
  ranges[begin] = {size_t(end - begin)};
}

void Mirrors::settleDemands() {
  for (Demand &own : demands)
    for (Demand *other = demands.data(); own.mayYield && other != &own; ++other)
      if ((own.home - other->home) %
                  ptrdiff_t(std::min(own.alignment, other->alignment)) !=
              0 &&
          findFirstFrom(own.home) == findFirstFrom(other->home))
        own.alignment = 1;
}

/// Host code may choose 16-byte accesses by the address that it sees. So unless
/// a kernel needs more than the home has, the mirror is aligned just as that.
bool Mirrors::suits(const char *home, size_t bytes, size_t shift) const {
  bool isHomeAligned = true, isAligned = true, isAlike = true;
  for (auto [address, alignment, mayYield] : demands) {
    auto offset = size_t(address - home), bits = uintptr_t(address);
    if (offset >= bytes)
      continue;
    size_t kept = std::clamp<size_t>(bits & -bits, 16, kMaxAlignment);
    isHomeAligned &= bits % alignment == 0;
    isAligned &= (shift + offset) % alignment == 0;
    isAlike &= (shift + offset) % kept == bits % kept;
  }
  return isHomeAligned ? isAlike : isAligned;
}

void Mirrors::fill(char *home, Mirror &mirror, bool copies) {
  for (mirror.shift = 0; !suits(home, mirror.bytes, mirror.shift);)
    if (++mirror.shift == kMaxAlignment)
      return fail("buffers overlap at a distance that leaves one of them less "
                  "aligned than the kernel needs; pass a copy of one");
  size_t bytes = mirror.shift + mirror.bytes;
  mirror.allocation = static_cast<char *>(
      side == Side::Device
          ? device.allocate(bytes)
          : std::aligned_alloc(kMaxAlignment,
                               (bytes / kMaxAlignment + 1) * kMaxAlignment));
  if (!mirror.allocation)
    return fail("cannot allocate " + std::to_string(bytes) +
                " bytes for a copy of a buffer");
  if (copies)
    device.copy(mirror.allocation + mirror.shift, home, mirror.bytes);
}

/// What a kernel may write it need not write, so the host's pages may be
/// read-only. Those that have not changed are left alone.
void Mirrors::writeBack(char *home, Mirror &mirror) {
  constexpr size_t kPageBytes = 4096, kStepBytes = 1024 * kPageBytes;
  if (!std::exchange(mirror.isNewer, false) || hasFailed())
    return;
  const char *from = mirror.allocation + mirror.shift;
  if (side == Side::Host)
    return device.copy(home, from, mirror.bytes);

  std::vector<char> step(std::min(mirror.bytes, kStepBytes));
  for (size_t done = 0; done < mirror.bytes; done += step.size()) {
    step.resize(std::min(step.size(), mirror.bytes - done));
    device.copy(step.data(), from + done, step.size());
    for (size_t at = 0; at < step.size() && !hasFailed();) {
      char *to = home + done + at;
      size_t bytes =
          std::min(step.size() - at, kPageBytes - uintptr_t(to) % kPageBytes);
      if (std::memcmp(to, &step[at], bytes) != 0)
        std::memcpy(to, &step[at], bytes);
      at += bytes;
    }
  }
}

void Mirrors::discard(Mirror &mirror) {
  char *allocation = std::exchange(mirror.allocation, nullptr);
  if (side == Side::Host)
    std::free(allocation);
  else if (allocation)
    device.release(allocation);
}

char *Mirrors::map(char *home, int64_t use) {
  if (!std::exchange(isMapping, true))
    settleDemands();
  auto range = findFirstFrom(home);
  // Only an empty buffer has no range, and nothing touches that.
  if (range == ranges.end() || range->first > home)
    return nullptr;
  auto &[begin, mirror] = *range;
  if (mirror.allocation && !suits(begin, mirror.bytes, mirror.shift)) {
    writeBack(begin, mirror);
    discard(mirror);
  }
  if (!mirror.allocation)
    fill(begin, mirror, /*copies=*/use != kLaneflowFill);
  if (!mirror.allocation)
    return nullptr;
  mirror.isNewer |= use != kLaneflowRead;
  return mirror.allocation + mirror.shift + (home - begin);
}

void Mirrors::release(char *home, size_t bytes, int64_t use) {
  if (!home)
    demands.clear();
  auto range = home ? findFirstFrom(home) : ranges.begin();
  while (range != ranges.end() && (!home || range->first < home + bytes)) {
    auto &[begin, mirror] = *range;
    bool isDead =
        use == kLaneflowFree &&
        (!home || (home <= begin && begin + mirror.bytes <= home + bytes));
    if (!isDead)
      writeBack(begin, mirror);
    if (use == kLaneflowRead) {
      ++range;
      continue;
    }
    discard(mirror);
    range = ranges.erase(range);
  }
}
