//===- AsyncCopies.h - TMA and wgmma that are under way -------------------===//
//
// A load changes shared memory only when its mbarrier's phase is seen to be
// complete. Until a thread has waited for a copy, or has passed a barrier with
// one that has, its accesses to that memory race with the copy. Writes to the
// operands of a wgmma race with it in the same way.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H

#include "Memory.h"
#include "laneflow/Runtime/Device.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseMap.h"
#include <bitset>
#include <deque>
#include <functional>

namespace mlir::laneflow::sim {

struct Site;

/// PTX ISA, "Contents of the mbarrier object".
struct MBarrier {
  int64_t count, pending, bytes = 0, phase = 0;
  /// What the loads of the current phase will do.
  std::vector<std::function<void()>> landings;

  /// Ends the current phase if nothing is outstanding.
  void poll() {
    if (pending != 0 || bytes != 0)
      return;
    for (const std::function<void()> &land : std::exchange(landings, {}))
      land();
    pending = count;
    ++phase;
  }
};

struct AsyncCopy {
  const Site *site;
  const char *begin;
  size_t bytes;
  /// Null for a store.
  const MBarrier *barrier;
  /// The barrier's phase, or how many groups `issuer` had committed before.
  int64_t epoch;
  unsigned issuer;
  std::bitset<1024> waiters;
};

/// What one warp's part of a wgmma reads of one operand.
struct OperandRead {
  const Site *site;
  /// A bit for each 16 bytes from `begin` on.
  const char *begin;
  llvm::BitVector chunks;
  unsigned warp;
  /// Counted from 1.
  int64_t group;
  std::bitset<1024> waiters;

  bool touches(const char *address, size_t bytes) const {
    auto clamp = [&](ptrdiff_t chunk) {
      return unsigned(std::clamp<ptrdiff_t>(chunk, 0, chunks.size()));
    };
    return chunks.find_first_in(clamp((address - begin) >> 4),
                                clamp((address + bytes + 15 - begin) >> 4)) >=
           0;
  }
};

/// The wgmma groups of one thread.
struct ProductGroups {
  int64_t committed = 0, complete = 0;
  /// Whether it has passed a `wgmma.fence`.
  bool isFenced = false;
};

struct AsyncCopies {
  /// The copy that an access of `thread` races with, or null.
  const AsyncCopy *findRace(const char *address, size_t bytes, Access access,
                            unsigned thread) const {
    auto race = llvm::find_if(copies, [&](const AsyncCopy &copy) {
      return address < copy.begin + copy.bytes &&
             copy.begin < address + bytes && !copy.waiters[thread] &&
             (copy.barrier || access != Access::Read);
    });
    return race == copies.end() ? nullptr : &*race;
  }
  /// The wgmma that a write of `thread` races with, or null.
  const Site *findReader(const char *address, size_t bytes,
                         unsigned thread) const {
    auto race = llvm::find_if(reads, [&](const OperandRead &read) {
      return !read.waiters[thread] && read.touches(address, bytes);
    });
    return race == reads.end() ? nullptr : race->site;
  }
  void passBarrier() {
    auto isAwaited = [](const auto &each) { return each.waiters.any(); };
    llvm::erase_if(copies, isAwaited);
    llvm::erase_if(reads, isAwaited);
  }

  std::vector<AsyncCopy> copies;
  std::map<const char *, MBarrier> barriers;
  /// The bulk groups that each thread has committed.
  std::map<unsigned, int64_t> groups;
  std::vector<OperandRead> reads;
  std::map<unsigned, ProductGroups> products;
};

/// The `cp.async` copies that their threads have not waited for.
struct ThreadCopies {
  struct Copy {
    Site *site;
    char *target, *source;
    unsigned bytes, sourceBytes;
    /// How many groups its thread had committed before.
    int64_t group;
  };
  struct Queue {
    std::deque<Copy> copies;
    int64_t committed = 0;
  };

  /// The copy that will write any of these bytes, or null.
  const Site *findWriter(const char *address, size_t bytes) const {
    for (uintptr_t word = uintptr_t(address) / 4;
         !writers.empty() && word * 4 < uintptr_t(address) + bytes; ++word)
      if (const Site *site = writers.lookup(word))
        return site;
    return nullptr;
  }

  std::map<unsigned, Queue> queues;
  /// By the word of shared memory.
  DenseMap<uintptr_t, const Site *> writers;
};

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H
