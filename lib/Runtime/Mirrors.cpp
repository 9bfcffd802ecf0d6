//===- Mirrors.cpp - Copies of memory on the other side of the bus --------===//

#include "Mirrors.h"
#include "Session.h"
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
          ? device.allocateInOrder(bytes)
          : std::aligned_alloc(kMaxAlignment,
                               (bytes / kMaxAlignment + 1) * kMaxAlignment));
  if (!mirror.allocation)
    return fail("cannot allocate " + std::to_string(bytes) +
                " bytes for a copy of a buffer");
  if (copies)
    device.copy(mirror.allocation + mirror.shift,
                mirror.original.empty() ? home : mirror.original.data(),
                mirror.bytes);
}

static void copyChanges(char *to, const char *now, const char *before,
                        size_t bytes) {
  constexpr size_t kRunBytes = 64;
  for (size_t run = 0; run < bytes; run += kRunBytes) {
    size_t end = std::min(run + kRunBytes, bytes);
    if (std::memcmp(now + run, before + run, end - run) == 0)
      continue;
    // A branch for each byte would often be mispredicted.
    char unchanged = 0;
    for (size_t i = run; i < end; ++i)
      *(now[i] == before[i] ? &unchanged : to + i) = now[i];
  }
}

/// Bytes that no kernel has changed are left alone. They may be read-only, or
/// another thread's to write.
void Mirrors::writeBack(char *home, Mirror &mirror) {
  constexpr size_t kStepBytes = 4 << 20;
  std::vector<char> original = std::exchange(mirror.original, {});
  if (!std::exchange(mirror.isNewer, false) || hasFailed())
    return;
  const char *from = mirror.allocation + mirror.shift;
  if (original.empty())
    return device.copy(home, from, mirror.bytes);

  std::vector<char> step(std::min(mirror.bytes, kStepBytes));
  for (size_t done = 0; done < mirror.bytes; done += step.size()) {
    step.resize(std::min(step.size(), mirror.bytes - done));
    device.copy(step.data(), from + done, step.size());
    if (!hasFailed())
      copyChanges(home + done, step.data(), &original[done], step.size());
  }
}

void Mirrors::discard(Mirror &mirror) {
  char *allocation = std::exchange(mirror.allocation, nullptr);
  if (side == Side::Host)
    std::free(allocation);
  else if (allocation)
    device.releaseInOrder(allocation);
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
  if (side == Side::Device && use != kLaneflowRead && use != kLaneflowFill &&
      !mirror.isNewer) {
    mirror.original.assign(begin, begin + mirror.bytes);
    // Another thread may have changed the home since it was copied.
    if (hasSeenThreads())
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
