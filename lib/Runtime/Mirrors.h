//===- Mirrors.h - Copies of memory on the other side of the bus ----------===//

#ifndef LANEFLOW_LIB_RUNTIME_MIRRORS_H
#define LANEFLOW_LIB_RUNTIME_MIRRORS_H

#include "laneflow/Runtime/Device.h"
#include <algorithm>
#include <map>
#include <vector>

namespace mlir::laneflow::runtime {

class Mirrors {
public:
  /// Where the mirrors are. The memory that they stand for is their *home*.
  enum class Side : uint8_t { Device, Host };

  Mirrors(Device &device, Side side) : device(device), side(side) {}

  /// Reserves the bytes from `begin` to `end` after `base`, and `base` itself,
  /// as OpenCL takes only pointers into an allocation.
  void reserve(char *base, int64_t begin, int64_t end) {
    begin = std::min<int64_t>(begin, 0);
    reserve(base + begin, std::max<int64_t>(end, 1) - begin);
  }
  void reserve(char *home, size_t bytes);
  /// Asks the next round of `map` for this alignment. With `mayYield`, one that
  /// was asked for earlier in the same mirror comes first.
  void align(char *home, size_t alignment, bool mayYield = false) {
    demands.push_back({home, alignment, mayYield});
  }
  /// The mirror's address of a byte in a reserved range.
  char *map(char *home, int64_t use);
  /// Brings the home up to date, unless it is about to be freed, and unless it
  /// is only read, forgets the mirrors.
  void release(char *home, size_t bytes, int64_t use);

private:
  static constexpr size_t kMaxAlignment = 128;

  struct Mirror {
    size_t bytes;
    /// Null until the range is mapped. The range starts `shift` bytes in.
    char *allocation = nullptr;
    size_t shift = 0;
    bool isNewer = false;
    /// While a mirror on the device is newer: what it held before. Empty if the
    /// home held nothing.
    std::vector<char> original;
  };
  using Ranges = std::map<char *, Mirror>;

  struct Demand {
    char *home;
    size_t alignment;
    bool mayYield;
  };

  Ranges::iterator findFirstFrom(char *home);
  void settleDemands();
  bool suits(const char *home, size_t bytes, size_t shift) const;
  void fill(char *home, Mirror &mirror, bool copies);
  void writeBack(char *home, Mirror &mirror);
  void discard(Mirror &mirror);

  Device &device;
  Side side;
  /// Disjoint, by their first byte.
  Ranges ranges;
  std::vector<Demand> demands;
  bool isMapping = false;
};

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_MIRRORS_H
