//===- Proxies.h - Ordinary accesses that the async proxy may not see -----===//
//
// TMA and wgmma are ordered after an ordinary access only if a proxy fence lies
// on the way from one to the other (PTX ISA, "Async proxy" and "Causality
// order"). It may be the accessing thread's, before a barrier, or any thread's
// after one. That there is such a way at all is for the race detector to check.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_PROXIES_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_PROXIES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/DenseMap.h"
#include <array>
#include <vector>

namespace mlir::laneflow::sim {

struct Site;

class Proxies {
public:
  /// What a fence applies to. An mbarrier's initialisation has a fence of its
  /// own, besides those for shared memory.
  enum Space : uint8_t { kGlobal, kShared, kBarriers, kNumSpaces };

  void startBlock(unsigned numThreads);
  void note(const Site &site, const char *address, size_t bytes, bool isWrite,
            Space space, unsigned thread);
  void fence(Space space, unsigned thread) { fences[thread][space] = ++now; }
  void passBarrier();

  /// The site of an ordinary access that conflicts with this asynchronous one
  /// and has no fence after it, or null.
  const Site *findUnfenced(const char *address, size_t bytes, bool isWrite,
                           unsigned thread, unsigned warpSize) const;

private:
  struct Record {
    const Site *site = nullptr;
    uint64_t time;
    unsigned thread;
    Space space;
  };
  using Times = std::array<uint64_t, kNumSpaces>;

  bool isFenced(const Record &record, unsigned thread, unsigned warpSize) const;

  /// The last read and the last write of each 8 bytes.
  DenseMap<uintptr_t, std::array<Record, 2>> records;
  /// Each thread's last fences, now and at the last barrier.
  std::vector<Times> fences, published;
  /// All accesses before these times have a barrier, a fence and a barrier
  /// behind them.
  Times settled{};
  uint64_t now = 0, barrier = 0;
};

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_PROXIES_H
