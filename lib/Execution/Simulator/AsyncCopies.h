//===- AsyncCopies.h - TMA copies that are under way ----------------------===//
//
//
// A load changes shared memory only when its mbarrier's phase is seen to be
// complete. Until a thread has waited for a copy, or has passed a barrier with
// one that has, its accesses to that memory race with the copy.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H

#include "Memory.h"
#include "laneflow/Runtime/Device.h"
#include <bitset>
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
  void passBarrier() {
    llvm::erase_if(copies,
                   [](const AsyncCopy &copy) { return copy.waiters.any(); });
  }

  std::vector<AsyncCopy> copies;
  std::map<const char *, MBarrier> barriers;
  /// The bulk groups that each thread has committed.
  std::map<unsigned, int64_t> groups;
};

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_ASYNCCOPIES_H
