//===- Causality.h - What each thread knows to have happened --------------===//
//
// Vector clocks, for kernels that order their threads by more than barriers of
// the whole block (PTX ISA, "Causality order").
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_CAUSALITY_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_CAUSALITY_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mlir::laneflow::sim {

/// A step of something that counts its steps: a thread, an mbarrier, or a queue
/// of asynchronous groups. A thread's slot is its number.
struct Event {
  unsigned slot;
  uint64_t count;
};

/// The latest known event of each slot.
class Knowledge {
public:
  bool has(Event event) const {
    return event.slot < counts.size() && counts[event.slot] >= event.count;
  }
  void add(Event event) {
    counts.resize(std::max<size_t>(counts.size(), event.slot + 1));
    counts[event.slot] = std::max(counts[event.slot], event.count);
  }
  void add(const Knowledge &other) {
    counts.resize(std::max(counts.size(), other.counts.size()));
    std::transform(other.counts.begin(), other.counts.end(), counts.begin(),
                   counts.begin(),
                   [](uint64_t a, uint64_t b) { return std::max(a, b); });
  }
  /// Copies the first `count` slots to those from `first` on.
  void repeat(unsigned count, unsigned first) {
    counts.resize(std::max<size_t>(counts.size(), first + count));
    std::copy_n(counts.begin(), count, counts.begin() + first);
  }

private:
  std::vector<uint64_t> counts;
};

/// What a proxy fence applies to. An mbarrier's initialisation has a fence of
/// its own, besides those for shared memory.
enum class Space : uint8_t { Global, Shared, Barriers };

/// After the threads' own slots come the same for each `Space`, which tell the
/// events that have a proxy fence behind them.
class Causality {
public:
  /// With no threads it is off.
  void start(unsigned numThreads) {
    threads.assign(numThreads, {});
    numSlots = 4 * numThreads;
  }
  bool isOn() const { return !threads.empty(); }
  unsigned addSlot() { return numSlots++; }

  Knowledge &operator[](unsigned thread) { return threads[thread]; }
  const Knowledge &operator[](unsigned thread) const { return threads[thread]; }

  void fence(unsigned thread, Space space) {
    threads[thread].repeat(threads.size(), getFirst(space));
  }
  bool isFenced(unsigned thread, Space space, Event event) const {
    return threads[thread].has({getFirst(space) + event.slot, event.count});
  }

private:
  unsigned getFirst(Space space) const {
    return (1 + unsigned(space)) * threads.size();
  }

  std::vector<Knowledge> threads;
  unsigned numSlots = 0;
};

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_CAUSALITY_H
