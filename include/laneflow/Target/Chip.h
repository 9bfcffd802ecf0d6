//===- Chip.h - The chips that Laneflow knows, as data --------------------===//

#ifndef LANEFLOW_TARGET_CHIP_H
#define LANEFLOW_TARGET_CHIP_H

#include "mlir/IR/Operation.h"
#include <array>

namespace mlir::laneflow {

enum class Vendor : uint8_t { Intel, Nvidia };

struct Chip {
  StringLiteral name;
  Vendor vendor;
  /// Threads in a warp or subgroup.
  int64_t warpSize;
  int64_t maxThreadsPerBlock;
  std::array<int64_t, 3> maxBlock;
  std::array<int64_t, 3> maxGrid;
  /// The shared memory that a kernel may declare statically.
  int64_t sharedBytes;
  /// Multiprocessors or Xe cores of the largest part.
  int64_t cores;
  bool hasTma;
  /// The static and dynamic shared memory of a block together.
  int64_t blockSharedBytes = sharedBytes;
  /// The bytes that a tile kernel takes each buffer to start at a multiple of.
  int64_t tileAlignment = 64;
  /// Whether it converts and multiplies floats of 8 bits.
  bool hasFp8 = false;
  /// Whether four warps can multiply together, from shared memory.
  bool hasWgmma = false;
  /// The bytes along K that a tile on tensor cores is best given.
  int64_t productDepthBytes = 64;
  /// The most that a kernel's parameters may take. Intel's compiler has this
  /// default for CL_DEVICE_MAX_PARAMETER_SIZE.
  int64_t parameterBytes = 2048;

  bool isIntel() const { return vendor == Vendor::Intel; }
};

ArrayRef<Chip> getChips();

/// Returns null for a name that Laneflow does not know.
const Chip *lookupChip(StringRef name);

/// Lists the known chips for a message, such as "pvc, bmg".
std::string listChips(std::optional<Vendor> vendor = std::nullopt);

/// Names the chip of a module whose kernels are not outlined yet.
inline constexpr StringLiteral kChipAttrName = "laneflow.chip";

/// The chip that the nearest `gpu.module` or module around `op` names, or else
/// the first `gpu.module` directly inside `op`. Empty if there is none.
StringRef getDeclaredChip(Operation *op);

/// The chip named `requested`, or if that is empty the one declared for `op`.
/// Reports at `op` a chip that is missing, unknown or of another vendor.
FailureOr<const Chip *>
resolveChip(Operation *op, StringRef requested,
            std::optional<Vendor> vendor = std::nullopt);

/// The bits that an element takes in memory: a whole number of bytes.
int getStorageBits(Type element);

/// Whether the memory space is a block's shared memory, in either spelling.
bool isSharedMemory(Type type);

} // namespace mlir::laneflow

#endif // LANEFLOW_TARGET_CHIP_H
