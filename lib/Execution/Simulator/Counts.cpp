//===- Counts.cpp - What the simulator counts -----------------------------===//

#include "laneflow/Execution/Simulator.h"

using namespace mlir;
using namespace mlir::laneflow;

ArrayRef<std::pair<StringRef, int64_t Counts::*>> Counts::getFields() {
  static constexpr std::array<std::pair<StringRef, int64_t Counts::*>, 15>
      kFields = {{{"global_sectors", &Counts::globalSectors},
                  {"global_requests", &Counts::globalRequests},
                  {"shared_bytes", &Counts::sharedBytes},
                  {"bank_conflicts", &Counts::bankConflicts},
                  {"shuffles", &Counts::shuffles},
                  {"barriers", &Counts::barriers},
                  {"dpas", &Counts::dpas},
                  {"block_loads", &Counts::blockLoads},
                  {"block_stores", &Counts::blockStores},
                  {"block_prefetches", &Counts::blockPrefetches},
                  {"tma_copies", &Counts::tmaCopies},
                  {"wgmma", &Counts::wgmma},
                  {"mma", &Counts::mma},
                  {"ldmatrix", &Counts::ldmatrix},
                  {"async_copies", &Counts::asyncCopies}}};
  return kFields;
}

bool Counts::isEmpty() const {
  return llvm::all_of(getFields(),
                      [&](auto field) { return this->*field.second == 0; });
}

Counts &Counts::operator+=(const Counts &other) {
  for (auto [name, field] : getFields())
    this->*field += other.*field;
  return *this;
}
