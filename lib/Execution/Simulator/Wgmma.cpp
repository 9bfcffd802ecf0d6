//===- Wgmma.cpp - Products of a warpgroup --------------------------------===//
//
// The behaviour is that of the PTX ISA, "Asynchronous Warpgroup Level Matrix
// Multiply-Accumulate Instructions". The values are computed at once, but until
// the wait any write to an operand and any use of the result is a fault.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::sim;

static constexpr unsigned kDepth = 16, kThreads = 128, kRowsPerWarp = 16;

namespace {
/// A or B (PTX ISA, "Matrix Descriptor Format" and "Strides").
class Operand {
public:
  Operand(Machine &m, Site &site, uint64_t descriptor, bool isKMajor);

  /// The elements along k of one row of A or column of B.
  std::array<float, kDepth> read(uint64_t index,
                                 const llvm::fltSemantics &format) const;
  /// Records that a warp reads these rows or columns until it has waited.
  void hold(unsigned first, unsigned count, unsigned warp, int64_t group) const;

private:
  char *locate(uint64_t index, uint64_t k) const {
    return swizzle(
        m,
        start + (isKMajor ? index / 8 * stride + index % 8 * span + k * 2
                          : index * 2 / span * leading + index * 2 % span +
                                k / 8 * stride + k % 8 * span),
        span);
  }

  Machine &m;
  Site &site;
  bool isKMajor;
  uint64_t span, leading, stride;
  char *start;
};
} // namespace

Operand::Operand(Machine &m, Site &site, uint64_t descriptor, bool isKMajor)
    : m(m), site(site), isKMajor(isKMajor) {
  auto field = [&](unsigned bit) { return (descriptor >> bit & 0x3fff) << 4; };
  span = descriptor >> 62 ? 256 >> (descriptor >> 62) : 0;
  leading = field(16);
  stride = field(32);
  const auto *buffer =
      llvm::find_if(m.sharedBuffers, [&](MutableArrayRef<char> each) {
        return (field(0) - uintptr_t(each.data())) % (1 << 18) < each.size();
      });
  if (span == 0 || buffer == m.sharedBuffers.end())
    m.fault(site, "this wgmma descriptor does not point to a swizzled buffer "
                  "in shared memory");
  start = buffer->data() + (field(0) - uintptr_t(buffer->data())) % (1 << 18);
}

std::array<float, kDepth>
Operand::read(uint64_t index, const llvm::fltSemantics &format) const {
  std::array<float, kDepth> values;
  for (auto [k, value] : llvm::enumerate(values)) {
    char *address = locate(index, k);
    if (m.mode == Simulator::Mode::Checked)
      m.check(site, address, 2, Access::Read);
    value = APFloat(format, APInt(16, llvm::support::endian::read16le(address)))
                .convertToFloat();
  }
  return values;
}

void Operand::hold(unsigned first, unsigned count, unsigned warp,
                   int64_t group) const {
  // A swizzle stays inside a line of 128 bytes.
  OperandRead read{&site, start - uintptr_t(start) % 128, {}, warp, group};
  for (unsigned index : llvm::seq(first, first + count)) {
    for (unsigned k : llvm::seq(kDepth)) {
      unsigned chunk = (locate(index, k) - read.begin) / 16;
      read.chunks.resize(std::max(read.chunks.size(), chunk + 1));
      read.chunks.set(chunk);
    }
  }
  for (unsigned chunk : read.chunks.set_bits())
    m.checkProxy(site, read.begin + 16 * chunk, 16, Access::Read);
  m.async.reads.push_back(std::move(read));
}

static ProductGroups &getGroups(Machine &m) {
  return m.async.products[m.getThread().number];
}

static Behaviour getProductBehaviour(NVVM::WgmmaMmaAsyncOp op) {
  using NVVM::WGMMATypes;
  if (op.getTypeD() != WGMMATypes::f32 ||
      !llvm::is_contained({WGMMATypes::f16, WGMMATypes::bf16}, op.getTypeA()))
    return nullptr;
  const llvm::fltSemantics &format = op.getTypeA() == WGMMATypes::f16
                                         ? APFloat::IEEEhalf()
                                         : APFloat::BFloat();
  float sign = op.getScaleA() == op.getScaleB() ? 1 : -1;
  return [&format, sign, n = unsigned(op.getShape().getN()),
          accumulates = op.getScaleD() == NVVM::WGMMAScaleOut::one,
          isAKMajor = op.getLayoutA() == NVVM::MMALayout::row,
          isBKMajor = op.getLayoutB() == NVVM::MMALayout::col](
             Machine &m, Site &site, Frame frame) {
    unsigned thread = m.getThread().number % kThreads, lane = thread % 32,
             top = thread / 32 * kRowsPerWarp;
    m.meet(site, m.getThread().number - thread, kThreads, ~uint64_t(0),
           [&](ArrayRef<Thread *>) { m.counts.wgmma += 4; });
    Operand a(m, site, frame[1], isAKMajor), b(m, site, frame[2], isBKMajor);
    std::array<std::array<float, kDepth>, 2> rows;
    for (auto [half, row] : llvm::enumerate(rows))
      row = a.read(top + lane / 4 + 8 * half, format);
    for (unsigned pair : llvm::seq(n / 4)) {
      auto column = b.read(pair / 2 * 8 + lane % 4 * 2 + pair % 2, format);
      for (auto [half, row] : llvm::enumerate(rows)) {
        unsigned element = pair / 2 * 4 + half * 2 + pair % 2;
        frame.as<float>(3)[element] =
            (accumulates ? frame.as<float>(0)[element] : 0) +
            sign *
                std::inner_product(row.begin(), row.end(), column.begin(), 0.F);
      }
    }

    if (m.mode != Simulator::Mode::Checked || lane != 0)
      return;
    if (!getGroups(m).isFenced)
      m.fault(site, "race on registers: no wgmma.fence orders this wgmma after "
                    "earlier accesses to its accumulator");
    a.hold(top, kRowsPerWarp, m.getThread().warp, getGroups(m).committed + 1);
    b.hold(0, n, m.getThread().warp, getGroups(m).committed + 1);
  };
}

static void waitForProducts(Machine &m, int64_t stillPending) {
  ProductGroups &groups = getGroups(m);
  groups.complete = std::max(groups.complete, groups.committed - stillPending);
  for (OperandRead &read : m.async.reads)
    if (read.warp == m.getThread().warp && read.group <= groups.complete)
      read.waiters.set(m.getThread().number);
}

static void useProduct(Machine &m, Site &site, Frame frame) {
  if (int64_t(frame[0]) > getGroups(m).complete)
    m.fault(site, "race on registers: this use of an accumulator has not "
                  "waited for its wgmma");
}

Behaviour sim::getWgmmaBehaviour(Operation *op) {
  return llvm::TypeSwitch<Operation *, Behaviour>(op)
      .Case(getProductBehaviour)
      .Case([](NVVM::WgmmaFenceAlignedOp) {
        return [](Machine &m, Site &, Frame) { getGroups(m).isFenced = true; };
      })
      .Case([](NVVM::WgmmaGroupSyncAlignedOp) {
        return [](Machine &m, Site &, Frame) { ++getGroups(m).committed; };
      })
      .Case([](NVVM::WgmmaWaitGroupSyncOp wait) {
        return [pending = wait.getGroup()](Machine &m, Site &, Frame) {
          waitForProducts(m, int64_t(pending));
        };
      })
      .Case([](LLVM::CallOp call) -> Behaviour {
        if (call.getCallee() == kUseProductName)
          return useProduct;
        if (call.getCallee() != kOpenGroupName)
          return nullptr;
        return [](Machine &m, Site &, Frame frame) {
          frame[0] = getGroups(m).committed + 1;
        };
      })
      .Default(nullptr);
}
