//===- Barriers.cpp - mbarriers, named barriers and clusters --------------===//
//
// The behaviour is that of the PTX ISA: "mbarrier", "bar", "barrier.cluster",
// "mapa" and "setmaxnreg".
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::sim;

static constexpr StringLiteral kRankOffsetName = "laneflow.rank_offset";

bool sim::separateBlocks(ModuleOp module) {
  constexpr unsigned kShared = 3;
  bool reaches = false;
  SmallVector<LLVM::AddressOfOp> addresses;
  module.walk([&](Operation *op) {
    auto load = dyn_cast<NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp>(op);
    reaches |= isa<NVVM::MapaOp, NVVM::ClusterWaitOp>(op) ||
               (load && load.getMulticastMask());
    if (auto address = dyn_cast<LLVM::AddressOfOp>(op);
        address && address.getType().getAddressSpace() == kShared)
      addresses.push_back(address);
  });
  if (!reaches)
    return false;
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto getOffset = LLVM::LLVMFuncOp::create(
      b, kRankOffsetName, LLVM::LLVMFunctionType::get(b.getI64Type(), {}));
  for (LLVM::AddressOfOp address : addresses) {
    b.setInsertionPointAfter(address);
    auto own = LLVM::GEPOp::create(
        b, address.getType(), b.getI8Type(), address,
        LLVM::CallOp::create(b, getOffset, ValueRange()).getResults());
    address.getResult().replaceAllUsesExcept(own, own);
  }
  return true;
}

MBarrier &sim::getBarrier(Machine &m, Site &site, char *address) {
  if (m.mode == Simulator::Mode::Checked)
    m.check(site, address, sizeof(uint64_t), Access::Read, /*isAsync=*/true);
  auto found = m.async.barriers.find(address);
  if (found == m.async.barriers.end())
    m.fault(site, "this mbarrier is not initialised");
  return found->second;
}

static MBarrier makeBarrier(Machine &m, uint64_t count) {
  return {int64_t(count), int64_t(count), m.clock.causality.addSlot(),
          m.getThread().rank};
}

static void initBarrier(Machine &m, Site &site, Frame frame) {
  char *address = frame.getPointer(0);
  if (m.mode == Simulator::Mode::Checked)
    m.check(site, address, sizeof(uint64_t), Access::Write);
  m.noteForProxy(site, address, sizeof(uint64_t), /*isWrite=*/true,
                 Space::Barriers);
  m.async.barriers.insert_or_assign(address, makeBarrier(m, frame[1]));
}

static void arrive(Machine &m, Site &site, MBarrier &barrier, int64_t count,
                   bool releases) {
  barrier.poll();
  if ((barrier.pending -= count) < 0)
    m.fault(site,
            "more threads arrive at this mbarrier than it was initialised for");
  if (releases)
    barrier.arrived.add(m.clock.release(m.getThread().number));
}

static MBarrier &arriveAt(Machine &m, Site &site, char *address, int64_t count,
                          bool releases) {
  MBarrier &barrier = getBarrier(m, site, address);
  const Thread &thread = m.getThread();
  if (releases && barrier.rank != thread.rank)
    m.async.obligations.push_back(
        {{&site,
          {thread.number, m.clock.getPeriod(thread.warp)},
          "arrival from another block"},
         thread.number,
         barrier.rank});
  arrive(m, site, barrier, count, releases);
  return barrier;
}

/// Waits while the phase has this parity.
static void wait(Machine &m, Site &site, MBarrier &barrier, uint64_t parity) {
  auto isOver = [&] {
    if (barrier.phase % 2 == parity)
      barrier.poll();
    return barrier.phase % 2 != parity;
  };
  m.waitUntil(site, isOver, &barrier);
  m.getKnowledge().add(barrier.released);
}

static void passNamedBarrier(Machine &m, Site &site, Frame frame) {
  const Thread &thread = m.getThread();
  auto [entry, isNew] =
      m.async.namedBarriers.try_emplace({thread.rank, frame[0]});
  MBarrier &barrier = entry->second;
  if (isNew)
    barrier = makeBarrier(m, frame[1]);
  barrier.poll();
  if (barrier.pending == barrier.count)
    barrier.pending = barrier.count = int64_t(frame[1]);
  site.counts.barriers += thread.lane == 0 ? 1 : 0;
  arrive(m, site, barrier, 1, /*releases=*/true);
  wait(m, site, barrier, barrier.phase % 2);
  m.meetWarp(site, [&](ArrayRef<Thread *>) { m.clock.syncWarp(thread.warp); });
}

/// A warpgroup gives registers back at once, and waits until those that it asks
/// for are free.
static void setRegisters(Machine &m, Site &site, int64_t count) {
  m.meetWarpgroup(site, [](ArrayRef<Thread *>) {});
  Thread &thread = m.getThread();
  if (thread.registers == 0)
    return;
  int64_t &free = m.async.freeRegisters[thread.rank],
          more = count - std::exchange(thread.registers, count);
  auto isFree = [&] { return more <= free; };
  m.waitUntil(site, isFree);
  free -= more;
}

Behaviour sim::getBarrierBehaviour(Operation *any) {
  return llvm::TypeSwitch<Operation *, Behaviour>(any)
      .Case([](NVVM::MBarrierInitOp op) { return guard(op, initBarrier); })
      .Case([](NVVM::MBarrierArriveOp op) -> Behaviour {
        if (!op->use_empty())
          return nullptr;
        return
            [hasCount = op.getCount() != nullptr,
             releases = !op.getRelaxed()](Machine &m, Site &site, Frame frame) {
              arriveAt(m, site, frame.getPointer(0),
                       hasCount ? int64_t(frame[1]) : 1, releases);
            };
      })
      .Case([](NVVM::MBarrierArriveExpectTxOp op) {
        return guard(op, [releases = !op.getRelaxed()](Machine &m, Site &site,
                                                       Frame frame) {
          arriveAt(m, site, frame.getPointer(0), 1, releases).bytes +=
              int64_t(frame[1]);
        });
      })
      .Case([](NVVM::MBarrierTryWaitParityOp) {
        return [](Machine &m, Site &site, Frame frame) {
          wait(m, site, getBarrier(m, site, frame.getPointer(0)), frame[1]);
        };
      })
      .Case([](NVVM::BarrierOp op) -> Behaviour {
        return op.getNumberOfThreads() && !op.getReductionOp()
                   ? passNamedBarrier
                   : Behaviour();
      })
      .Case<NVVM::ClusterArriveOp, NVVM::ClusterArriveRelaxedOp>(
          [](Operation *op) {
            return [releases = isa<NVVM::ClusterArriveOp>(op)](
                       Machine &m, Site &site, Frame) {
              arrive(m, site, *m.async.clusterBarrier, 1, releases);
              if (std::exchange(m.getThread().issued.clusterPhase,
                                m.async.clusterBarrier->phase))
                m.fault(site, "race at the cluster's barrier: this thread "
                              "arrives again before it has waited");
            };
          })
      .Case([](NVVM::ClusterWaitOp) {
        return [](Machine &m, Site &site, Frame) {
          std::optional<uint64_t> &phase = m.getThread().issued.clusterPhase;
          wait(m, site, *m.async.clusterBarrier,
               phase.value_or(m.async.clusterBarrier->phase) % 2);
          phase.reset();
        };
      })
      .Case([](NVVM::MapaOp) {
        return [](Machine &m, Site &site, Frame frame) {
          if (int64_t(frame[1]) >= llvm::product_of(m.together))
            m.fault(site, "the cluster has no block of this rank");
          frame[2] = frame[0] + (frame[1] - m.getThread().rank) * kRankBytes;
        };
      })
      .Case([](NVVM::SetMaxRegisterOp op) {
        return [count = op.getRegCount()](Machine &m, Site &site, Frame) {
          setRegisters(m, site, count);
        };
      })
      .Case([](LLVM::CallOp call) -> Behaviour {
        if (call.getCallee() != kRankOffsetName)
          return nullptr;
        return [](Machine &m, Site &, Frame frame) {
          frame[0] = m.getThread().rank * kRankBytes;
        };
      })
      .Default(nullptr);
}
