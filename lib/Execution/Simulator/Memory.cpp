//===- Memory.cpp - Device memory that knows its accesses -----------------===//

#include "Memory.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/ErrorHandling.h"

using namespace mlir;
using namespace mlir::laneflow::sim;

/// Unused addresses around each buffer, so that a stray access misses the next.
static constexpr size_t kGuardBytes = size_t(16) << 20;

void Clock::startBlock(unsigned numWarps) {
  warps.resize(numWarps);
  block = next;
  passBarrier();
}

void Clock::passBarrier() {
  barrier = next;
  owners.clear();
  for (unsigned warp : llvm::seq(warps.size()))
    syncWarp(warp);
}

void Clock::syncWarp(unsigned warp) {
  warps[warp] = next++;
  owners.push_back(warp);
}

bool Clock::isOrdered(Stamp earlier, unsigned warp, unsigned lane,
                      bool isShared) const {
  if (earlier.period < barrier)
    return earlier.period >= block || earlier.period < launch || isShared;
  return earlier.lane != Stamp::kSeveralWarps &&
         owners[earlier.period - barrier] == warp &&
         (earlier.period < warps[warp] || earlier.lane == lane);
}

Stamp Clock::merge(Stamp earlier, Stamp now) const {
  if (isFromOtherBlock(earlier))
    return earlier;
  now.lane =
      earlier.period == now.period && earlier.lane != Stamp::kSeveralWarps
          ? Stamp::kSeveralLanes
          : Stamp::kSeveralWarps;
  return now;
}

Pages::Pages(size_t bytes) {
  std::error_code error;
  block = llvm::sys::OwningMemoryBlock(llvm::sys::Memory::allocateMappedMemory(
      bytes, nullptr, llvm::sys::Memory::MF_READ | llvm::sys::Memory::MF_WRITE,
      error));
  if (error)
    llvm::report_bad_alloc_error("the simulator is out of memory");
}

void Buffer::refine(unsigned finerShift) {
  for (Pages &pages : stamps) {
    if (!pages.get())
      continue;
    Pages finer(((size >> finerShift) + 1) * sizeof(Stamp));
    for (size_t cell : llvm::seq((size >> finerShift) + 1))
      reinterpret_cast<Stamp *>(finer.get())[cell] =
          reinterpret_cast<Stamp *>(pages.get())[cell >> (shift - finerShift)];
    pages = std::move(finer);
  }
  shift = finerShift;
}

std::optional<Buffer::Race> Buffer::record(const char *address, size_t bytes,
                                           Access access, Stamp now,
                                           unsigned warp, const Clock &clock) {
  size_t offset = address - begin;
  if (unsigned alignment = llvm::countr_zero(offset | bytes); alignment < shift)
    refine(alignment);
  Pages &own = stamps[llvm::to_underlying(access)];
  if (!own.get())
    own = Pages(((size >> shift) + 1) * sizeof(Stamp));

  for (size_t cell = offset >> shift; cell < (offset + bytes) >> shift;
       ++cell) {
    Stamp next = now;
    for (Access kind : {Access::Write, Access::Read, Access::Atomic}) {
      auto *cells =
          reinterpret_cast<Stamp *>(stamps[llvm::to_underlying(kind)].get());
      if (!cells || clock.isOrdered(cells[cell], warp, now.lane, isShared))
        continue;
      if (kind != access || kind == Access::Write)
        return Race{cells[cell], kind};
      next = clock.merge(cells[cell], now);
    }
    reinterpret_cast<Stamp *>(own.get())[cell] = next;
  }
  return std::nullopt;
}

void Buffer::forgetWrites(const char *address, size_t bytes) {
  if (auto *cells = reinterpret_cast<Stamp *>(
          stamps[llvm::to_underlying(Access::Write)].get()))
    std::fill_n(cells + ((address - begin) >> shift), bytes >> shift, Stamp());
}

char *Memory::allocate(size_t bytes) {
  Pages pages(bytes + 2 * kGuardBytes);
  Buffer &buffer = add(pages.get() + kGuardBytes, bytes, /*isShared=*/false);
  buffer.storage = std::move(pages);
  return buffer.begin;
}

Buffer &Memory::add(char *begin, size_t size, bool isShared) {
  return buffers.try_emplace(begin, begin, size, isShared).first->second;
}

Buffer *Memory::findNear(const char *address) {
  Buffer *nearest = nullptr;
  size_t least = kGuardBytes;
  auto after = buffers.upper_bound(address);
  if (after != buffers.end() && size_t(after->first - address) < least) {
    nearest = &after->second;
    least = after->first - address;
  }
  if (after == buffers.begin())
    return nearest;
  Buffer &before = std::prev(after)->second;
  return size_t(address - before.begin) < before.size + least ? &before
                                                              : nearest;
}
