//===- HopperOps.cpp - mbarriers, TMA and proxy fences --------------------===//
//
// The behaviour is that of the PTX ISA: "mbarrier", "Tensors" and "membar".
//
//===----------------------------------------------------------------------===//

#include "Machine.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::sim;

char *sim::swizzle(const Machine &m, char *address, uintptr_t span) {
  auto bits = reinterpret_cast<uintptr_t>(address);
  return span == 0 || m.ignoresSwizzles
             ? address
             : address +
                   intptr_t((bits ^ (bits >> 7) % (span / 16) << 4) - bits);
}

/// The reference has no races to find.
static void touch(Machine &m, Site &site, char *address, size_t bytes,
                  Access access) {
  if (m.mode == Simulator::Mode::Checked)
    m.check(site, address, bytes, access);
}

static MBarrier &getBarrier(Machine &m, Site &site, char *address) {
  touch(m, site, address, sizeof(uint64_t), Access::Read);
  auto found = m.async.barriers.find(address);
  if (found == m.async.barriers.end())
    m.fault(site, "this mbarrier is not initialised");
  return found->second;
}

static void initBarrier(Machine &m, Site &site, Frame frame) {
  touch(m, site, frame.getPointer(0), sizeof(uint64_t), Access::Write);
  if (m.watchesProxies)
    m.proxies.note(site, frame.getPointer(0), sizeof(uint64_t),
                   /*isWrite=*/true, Proxies::kBarriers, m.getThread().number);
  m.async.barriers[frame.getPointer(0)] = {int64_t(frame[1]),
                                           int64_t(frame[1])};
}

static void arriveExpecting(Machine &m, Site &site, Frame frame) {
  MBarrier &barrier = getBarrier(m, site, frame.getPointer(0));
  barrier.poll();
  if (barrier.pending-- == 0)
    m.fault(site,
            "more threads arrive at this mbarrier than it was initialised for");
  barrier.bytes += int64_t(frame[1]);
}

static void waitForParity(Machine &m, Site &site, Frame frame) {
  MBarrier &barrier = getBarrier(m, site, frame.getPointer(0));
  auto isOver = [&, parity = int64_t(frame[1])] {
    if (barrier.phase % 2 == parity)
      barrier.poll();
    return barrier.phase % 2 != parity;
  };
  m.waitUntil(site, isOver);
  for (AsyncCopy &copy : m.async.copies)
    if (copy.barrier == &barrier && copy.epoch < barrier.phase)
      copy.waiters.set(m.getThread().number);
}

static void waitForGroups(Machine &m, int64_t stillPending) {
  unsigned thread = m.getThread().number;
  for (AsyncCopy &copy : m.async.copies)
    if (!copy.barrier && copy.issuer == thread &&
        copy.epoch + stillPending < m.async.groups[thread])
      copy.waiters.set(thread);
}

/// Copies one box. `barrier` is null for a store. The coordinates are the
/// operands from `first` on.
static void copyBox(Machine &m, Site &site, Frame frame, char *tile,
                    char *encoded, MBarrier *barrier, unsigned first) {
  runtime::TensorMap map;
  std::memcpy(&map, encoded, sizeof(map));
  uintptr_t span = map.swizzle ? 16 << map.swizzle : 0;
  size_t size = map.elementBytes, width = map.box[0],
         rows =
             llvm::product_of(ArrayRef(map.box.data(), map.rank).drop_front()),
         bytes = rows * width * size;
  auto column = int64_t(int32_t(frame[first]));
  if (uintptr_t(tile) % 128 != 0 || column * int64_t(size) % 16 != 0)
    m.fault(site, "misaligned TMA copy: a box starts at a multiple of 128 "
                  "bytes in shared memory and of 16 in global memory");
  if (m.mode == Simulator::Mode::Checked)
    m.check(site, tile, bytes, barrier ? Access::Write : Access::Read)
        .forgetWrites(tile, barrier ? bytes : 0);
  m.checkProxy(site, tile, bytes, barrier ? Access::Write : Access::Read);

  // What lies outside the tensor is read as zeros, and is not written.
  std::vector<char> box(bytes);
  int64_t begin = std::max<int64_t>(column, 0),
          end = std::min<int64_t>(column + width, map.sizes[0]);
  for (size_t offset = 0; offset < bytes && !barrier; offset += 16)
    std::memcpy(&box[offset], swizzle(m, tile + offset, span), 16);
  for (size_t row : llvm::seq(rows)) {
    char *global = map.base + begin * size;
    bool isInside = begin < end;
    for (size_t dim = 1, rest = row; dim < map.rank; rest /= map.box[dim++]) {
      uint64_t index = int32_t(frame[first + dim]) + rest % map.box[dim];
      isInside &= index < map.sizes[dim];
      global += isInside ? index * map.strides[dim - 1] : 0;
    }
    if (!isInside)
      continue;
    size_t length = (end - begin) * size;
    char *local = &box[(row * width + begin - column) * size];
    touch(m, site, global, length, barrier ? Access::Read : Access::Write);
    m.checkProxy(site, global, length, barrier ? Access::Read : Access::Write);
    m.countSectors(global, length);
    std::memcpy(barrier ? local : global, barrier ? global : local, length);
  }

  unsigned thread = m.getThread().number;
  ++m.counts.tmaCopies;
  m.counts.sharedBytes += int64_t(bytes);
  m.async.copies.push_back({&site, tile, bytes, barrier,
                            barrier ? barrier->phase : m.async.groups[thread],
                            thread});
  if (!barrier)
    return;
  barrier->bytes -= int64_t(bytes);
  barrier->landings.emplace_back([&m, tile, span, box = std::move(box)] {
    for (size_t offset = 0; offset < box.size(); offset += 16)
      std::memcpy(swizzle(m, tile + offset, span), &box[offset], 16);
  });
}

static SmallVector<Proxies::Space> getSpaces(NVVM::ProxyKind kind) {
  SmallVector<Proxies::Space> spaces;
  if (kind == NVVM::ProxyKind::async || kind == NVVM::ProxyKind::async_global)
    spaces.push_back(Proxies::kGlobal);
  if (kind == NVVM::ProxyKind::async || kind == NVVM::ProxyKind::async_shared)
    spaces.append({Proxies::kShared, Proxies::kBarriers});
  return spaces;
}

static Behaviour getFence(const SmallVector<Proxies::Space> &spaces) {
  return [spaces](Machine &m, Site &, Frame) {
    if (m.watchesProxies)
      for (Proxies::Space space : spaces)
        m.proxies.fence(space, m.getThread().number);
  };
}

static Behaviour getUnconditionalBehaviour(Operation *op) {
  return llvm::TypeSwitch<Operation *, Behaviour>(op)
      .Case([](NVVM::MBarrierInitOp) { return initBarrier; })
      .Case([](NVVM::MBarrierArriveExpectTxOp) { return arriveExpecting; })
      .Case([](NVVM::MBarrierTryWaitParityOp) { return waitForParity; })
      .Case(
          [](NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp load) -> Behaviour {
            if (load.getMulticastMask() || !load.getIm2colOffsets().empty())
              return nullptr;
            return [rank = load.getCoordinates().size()](Machine &m, Site &site,
                                                         Frame frame) {
              char *barrier = frame.getPointer(2 + rank);
              m.checkProxy(site, barrier, sizeof(uint64_t), Access::Write);
              copyBox(m, site, frame, frame.getPointer(0), frame.getPointer(1),
                      &getBarrier(m, site, barrier), 2);
            };
          })
      .Case([](NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp) {
        return [](Machine &m, Site &site, Frame frame) {
          copyBox(m, site, frame, frame.getPointer(1), frame.getPointer(0),
                  nullptr, 2);
        };
      })
      .Case([](NVVM::CpAsyncBulkCommitGroupOp) {
        return [](Machine &m, Site &, Frame) {
          ++m.async.groups[m.getThread().number];
        };
      })
      .Case([](NVVM::CpAsyncBulkWaitGroupOp wait) {
        return [pending = wait.getGroup()](Machine &m, Site &, Frame) {
          waitForGroups(m, pending);
        };
      })
      .Case([](NVVM::FenceProxyOp op) {
        return getFence(getSpaces(op.getKind()));
      })
      .Case([](NVVM::FenceMbarrierInitOp) {
        return getFence({Proxies::kBarriers});
      })
      .Case([](NVVM::PrefetchOp) { return [](Machine &, Site &, Frame) {}; })
      .Default(getWgmmaBehaviour);
}

Behaviour sim::getHopperBehaviour(Operation *op) {
  Behaviour behaviour = getUnconditionalBehaviour(op);
  auto instruction = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
  if (!behaviour || !instruction ||
      !instruction.getPredicate().value_or(Value()))
    return behaviour;
  return [behaviour, predicate = op->getNumOperands() -
                                 1](Machine &m, Site &site, Frame frame) {
    if (frame[predicate])
      behaviour(m, site, frame);
  };
}
