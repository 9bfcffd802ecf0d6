//===- Mirrors.h - Device copies of host memory ---------------------------===//

#ifndef LANEFLOW_LIB_RUNTIME_MIRRORS_H
#define LANEFLOW_LIB_RUNTIME_MIRRORS_H

#include "laneflow/Runtime/Device.h"
#include <map>

namespace mlir::laneflow::runtime {

class Mirrors {
public:
  explicit Mirrors(Device &device) : device(device) {}

  void reserve(char *host, size_t bytes);
  /// The device address of a byte in a reserved range.
  char *map(char *host, bool isWritten);
  /// Brings the host's bytes up to date, unless they are about to be freed, and
  /// unless they are only read, forgets the mirrors.
  void release(char *host, size_t bytes, int64_t use);

private:
  struct Mirror {
    size_t bytes;
    /// Null until the range is mapped.
    char *allocation = nullptr;
    bool isNewer = false;
  };
  using Ranges = std::map<char *, Mirror>;

  Ranges::iterator findFirstFrom(char *host);

  Device &device;
  /// Disjoint, by their first byte.
  Ranges ranges;
};

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_MIRRORS_H
