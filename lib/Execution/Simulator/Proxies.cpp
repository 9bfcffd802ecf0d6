//===- Proxies.cpp - Ordinary accesses that the async proxy may not see ---===//

#include "Proxies.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;
using namespace mlir::laneflow::sim;

static auto getCells(const char *address, size_t bytes) {
  return llvm::seq(uintptr_t(address) / 8,
                   (uintptr_t(address) + bytes + 7) / 8);
}

void Proxies::startBlock(unsigned numThreads) {
  records.clear();
  fences.assign(numThreads, {});
  published = fences;
  settled = {};
  now = barrier = 0;
}

void Proxies::note(const Site &site, const char *address, size_t bytes,
                   bool isWrite, Space space, unsigned thread) {
  for (uintptr_t cell : getCells(address, bytes))
    records[cell][isWrite] = {&site, ++now, thread, space};
}

void Proxies::passBarrier() {
  for (const Times &times : fences)
    for (unsigned space : llvm::seq<unsigned>(kNumSpaces))
      if (times[space] > barrier)
        settled[space] = barrier;
  published = fences;
  barrier = ++now;
}

bool Proxies::isFenced(const Record &record, unsigned thread,
                       unsigned warpSize) const {
  Space space = record.space;
  uint64_t own = fences[thread][space];
  if (record.thread / warpSize == thread / warpSize &&
      std::max(own, fences[record.thread][space]) > record.time)
    return true;
  return record.time < std::max({published[record.thread][space],
                                 settled[space], own > barrier ? barrier : 0});
}

const Site *Proxies::findUnfenced(const char *address, size_t bytes,
                                  bool isWrite, unsigned thread,
                                  unsigned warpSize) const {
  for (uintptr_t cell : getCells(address, bytes)) {
    auto found = records.find(cell);
    if (found == records.end())
      continue;
    for (const Record &record : ArrayRef(found->second).drop_front(!isWrite))
      if (record.site && !isFenced(record, thread, warpSize))
        return record.site;
  }
  return nullptr;
}
