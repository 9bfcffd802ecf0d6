//===- Machine.h - The state of a simulated GPU ---------------------------===//
//
// Blocks run one after another, except that those of a cluster run together if
// they reach into each other. Each thread is a fiber, which runs until it has
// to wait for others. Compiled code calls back at *sites*: every memory access,
// and every op that the CPU does not have.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_MACHINE_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_MACHINE_H

#include "AsyncCopies.h"
#include "Format.h"
#include "Memory.h"
#include "Proxies.h"
#include "laneflow/Execution/Simulator.h"

#include <boost/context/fiber.hpp>
#include <deque>
#include <functional>

namespace mlir::laneflow::sim {

class Machine;

/// The operands and results of one execution of a site, in 64-bit words.
class Frame {
public:
  Frame(uint64_t *words, ArrayRef<unsigned> offsets)
      : words(words), offsets(offsets) {}

  /// Results are numbered after the operands. Integers are zero-extended.
  uint64_t &operator[](unsigned value) const { return words[offsets[value]]; }
  template <typename T>
  T *as(unsigned value) const {
    return reinterpret_cast<T *>(&(*this)[value]);
  }
  char *getPointer(unsigned value) const { return *as<char *>(value); }
  /// Element `number` of the registers from operand `first` on.
  double read(const Format &format, unsigned first, unsigned number) const {
    unsigned packing = std::max(1U, 32 / format.bits);
    return format.read(as<void>(first + number / packing), number % packing);
  }

private:
  uint64_t *words;
  ArrayRef<unsigned> offsets;
};

struct Site;
using Behaviour = std::function<void(Machine &, Site &, Frame)>;

struct Site {
  Site(Location loc, unsigned number) : loc(loc), number(number) {}

  Location loc;
  unsigned number;
  /// In the running launch.
  Counts counts;

  /// For an op.
  Behaviour behaviour;
  SmallVector<unsigned> offsets;
  bool wasReported = false;

  /// For a memory access.
  Access access = Access::Read;
  unsigned bytes = 0, alignment = 1;
  Buffer *lastBuffer = nullptr;
  /// For `cp.async`, which is itself the site of its write, that of its read.
  Site *source = nullptr;

  /// What the lanes of the running warp touched here. The n-th access of each
  /// lane belongs to the same instruction.
  struct Request {
    /// Sectors of global memory, or 4-byte words of shared memory.
    SmallVector<uint64_t, 8> units;
    bool isShared;
  };
  std::vector<Request> requests;
  size_t numRequests = 0, cursor = 0;
  const void *lastThread = nullptr;
};

struct Thread {
  /// CUDA allows a thread 512 KiB of stack.
  static constexpr size_t kStackBytes = size_t(1) << 20;

  runtime::Dim3 id, blockId;
  /// The first two count through all blocks that run together, and `rank` is
  /// the block's.
  unsigned number, warp, lane, rank;
  Issued issued;
  int64_t registers = 0;
  bool isDone = false;
  /// Where the thread waits for others, and with which operands.
  Site *waitsAt = nullptr;
  uint64_t *words = nullptr;
  /// If set, the thread waits until this holds.
  function_ref<bool()> condition;
  const MBarrier *awaited = nullptr;

  Pages stack;
  /// Never destroyed: that would unwind compiled code, which has no tables for
  /// it.
  union Fibers {
    Fibers() : own() {}
    ~Fibers() {}
    boost::context::fiber own;
  } fibers;

  Frame getFrame() const { return {words, waitsAt->offsets}; }
};

class Machine {
public:
  static constexpr unsigned kGroupThreads = 128;

  Machine(const Chip &chip, Simulator::Mode mode) : chip(chip), mode(mode) {}

  // Scheduler.cpp

  /// Runs `together` blocks from `blockId` on, to their end or to the first
  /// fault.
  void runBlock(void (*kernel)(void **), void **parameters);
  Thread &getThread() const { return *current; }

  /// Waits for the threads from `first` on, `count` of them if the block has so
  /// many and, of the first 64, those in `mask`. The last to arrive calls
  /// `act`.
  void meet(Site &site, unsigned first, unsigned count, uint64_t mask,
            function_ref<void(ArrayRef<Thread *>)> act);
  void meetWarp(Site &site, function_ref<void(ArrayRef<Thread *>)> act,
                uint64_t mask = ~uint64_t(0)) {
    meet(site, current->warp * chip.warpSize, chip.warpSize, mask, act);
  }
  void barrier(Site &site);
  void meetWarpgroup(Site &site, function_ref<void(ArrayRef<Thread *>)> act) {
    meet(site, current->number / kGroupThreads * kGroupThreads, kGroupThreads,
         ~uint64_t(0), act);
  }
  void waitUntil(Site &site, function_ref<bool()> condition,
                 const MBarrier *awaited = nullptr);
  Knowledge &getKnowledge() { return clock.causality[current->number]; }

  /// Reports an error at the running thread, and ends the launch.
  [[noreturn]] void fault(const Site &site, const Twine &message,
                          const Site *other = nullptr);
  /// Reports, once per site, something that a specification leaves undefined.
  void undefined(Site &site, const Twine &message);

  // Accesses.cpp

  /// Checks and counts a load, store or atomic update of compiled code.
  void access(Site &site, char *address);
  /// Adds bytes to what the running warp's instruction at `site` touches.
  void count(Site &site, const char *address, size_t bytes, bool isShared);
  /// Checks an access that an op makes for the running thread.
  Buffer &check(Site &site, char *address, size_t bytes, Access access,
                bool isAsync = false);
  void checkAlignment(Site &site, const char *address, size_t alignment);
  /// Checks and notes an access of TMA or wgmma.
  void checkAsync(Site &site, char *address, size_t bytes, Access access,
                  const AsyncAccess &lasting);
  /// Checks that one is fenced from ordinary ones, and notes such an ordinary
  /// one.
  void checkProxy(Site &site, const char *address, size_t bytes, Access access);
  void noteForProxy(Site &site, const char *address, size_t bytes, bool isWrite,
                    Space space);

  Site &addSite(Location loc) { return sites.emplace_back(loc, sites.size()); }

  const Chip &chip;
  const Simulator::Mode mode;
  Memory memory;
  Clock clock;
  AsyncState async;
  ThreadCopies threadCopies;
  /// Kept only for the kernels of modules that use the async proxy.
  Proxies proxies;
  bool watchesProxies = false, isCausal = false;
  /// Of each thread, if the kernel states it.
  int64_t launchRegisters = 0;
  ArrayRef<MutableArrayRef<char>> sharedBuffers;
  runtime::Dim3 cluster{}, grid{}, block{}, blockId{}, together{};
  bool hasFaulted = false, sawUndefined = false, ignoresSwizzles = false;
  /// Memory that lives as long as the running block.
  llvm::BumpPtrAllocator scratch;
  std::deque<Site> sites;

private:
  struct Meeting {
    Site *site;
    unsigned first, count;
    uint64_t mask;
    SmallVector<Thread *, 32> arrived;
  };

  void start(Thread &thread, void (*kernel)(void **), void **parameters);
  void yield();
  bool runWarp(unsigned warp);
  void countRequests();
  void reportStuck();
  void checkEnd();
  InFlightDiagnostic report(const Site &site, const Thread &thread,
                            const Twine &message);

  std::deque<Thread> threads;
  /// Each block starts at a multiple of `stride`, and the threads between are
  /// done.
  unsigned numThreads = 0, numDone = 0, blockThreads = 0, stride = 0;
  Thread *current = nullptr;
  Thread::Fibers scheduler;
  std::vector<Meeting> meetings;
  SmallVector<Site *> touchedSites;
};

/// Counts the sectors of one run of global memory.
void countSectors(Site &site, const char *address, size_t bytes);

/// The passes beyond the fewest that shared memory takes to serve these
/// distinct words.
int64_t countConflicts(ArrayRef<uint64_t> words);

/// What an op or a call does; null if it is not one of the vendor's.
Behaviour getIntelBehaviour(Operation *op);
Behaviour getNvidiaBehaviour(Operation *op);
Behaviour getMmaBehaviour(Operation *op);
Behaviour getSharedBehaviour(Operation *op);
Behaviour getHopperBehaviour(Operation *op);
Behaviour getWgmmaBehaviour(Operation *op);
Behaviour getBarrierBehaviour(Operation *op);

/// Skips the behaviour where the op's predicate, if it has one, is false.
Behaviour guard(Operation *op, const Behaviour &behaviour);

/// Checks that there is one.
MBarrier &getBarrier(Machine &machine, Site &site, char *address);

/// Each block of a cluster has its shared memory this far behind that of the
/// one before, which no descriptor of wgmma can tell.
inline constexpr ptrdiff_t kRankBytes = 1 << 18;
inline constexpr unsigned kMaxRanks = 8;
/// Makes a module whose blocks reach into each other address it so, and says if
/// it is one.
bool separateBlocks(ModuleOp module);

/// Whether this is a wgmma, as an op or as inline assembly.
bool isWgmma(Operation *op);

/// Where TMA and wgmma find the bytes at `address`, under a swizzle of `span`.
char *swizzle(const Machine &machine, char *address, uintptr_t span);

/// Makes each use of a wgmma's result call `kUseProductName` with the number of
/// its group, which `kOpenGroupName` gives, and each write to its registers
/// `kWriteRegistersName`.
void trackAccumulators(ModuleOp module);
inline constexpr StringLiteral kOpenGroupName = "laneflow.open_group",
                               kUseProductName = "laneflow.use_product",
                               kWriteRegistersName = "laneflow.write_registers";

/// A variable of a compiled module. `getter` names a function that returns its
/// address.
struct Variable {
  std::string name, getter;
  size_t bytes;
  bool isShared;
  /// Whether each launch says how large it is.
  bool isDynamic;
};

/// Makes a module of LLVM-dialect kernels fit for the CPU, and has it call back
/// into `machine` at its sites. Shared memory gets room for `ranks` blocks.
FailureOr<std::vector<Variable>> instrument(ModuleOp module, Machine &machine,
                                            unsigned ranks);

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_MACHINE_H
