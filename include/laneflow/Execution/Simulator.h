//===- Simulator.h - A GPU on the CPU -------------------------------------===//

#ifndef LANEFLOW_EXECUTION_SIMULATOR_H
#define LANEFLOW_EXECUTION_SIMULATOR_H

#include "laneflow/Runtime/Device.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/MapVector.h"
#include <atomic>

namespace mlir::laneflow {

/// Totals of a launch. An instruction counts once per warp or subgroup.
struct Counts {
  /// The 32-byte sectors that global accesses touch, and the accesses.
  int64_t globalSectors = 0, globalRequests = 0;
  /// The bytes moved to and from shared memory, and the extra passes that bank
  /// conflicts take.
  int64_t sharedBytes = 0, bankConflicts = 0;
  int64_t shuffles = 0, barriers = 0, dpas = 0;
  int64_t blockLoads = 0, blockStores = 0, blockPrefetches = 0;
  int64_t tmaCopies = 0, wgmma = 0;
  int64_t mma = 0, ldmatrix = 0, asyncCopies = 0;

  /// Each count, with its name in reports.
  static ArrayRef<std::pair<StringRef, int64_t Counts::*>> getFields();
  bool isEmpty() const;
  Counts &operator+=(const Counts &other);
};

struct LaunchRecord {
  std::string kernel;
  runtime::Dim3 grid, block;
  Counts counts;
  /// The same by the location of the op that caused them.
  llvm::MapVector<Location, Counts> places;
};

/// Lets another thread tell a program that is slow from one that never ends.
struct Heartbeat {
  /// What has run so often is no sign of progress, as its loop may never end.
  static constexpr uint64_t kMostRepeats = 1024;

  /// Grows whenever a block of threads or a pass finishes.
  std::atomic<uint64_t> beats = 0;
  /// The location of the kernel that is running; null in host code.
  std::atomic<const void *> kernel = nullptr;
  std::atomic<bool> isCompiling = false;
};

namespace sim {
class Machine;
} // namespace sim

/// Runs kernels thread by thread, after all lowering, and checks what hardware
/// would not: bounds, races, barriers, launch limits and the restrictions of
/// block operations. Faults are diagnostics at the location of the op.
class Simulator : public runtime::Device {
public:
  enum class Mode : uint8_t {
    Checked,
    /// For the reference: checks and counts nothing, and threads that have
    /// finished do not hold up a barrier.
    Plain
  };

  Simulator(const Chip &chip, Mode mode, Heartbeat *heartbeat = nullptr);
  ~Simulator() override;

  /// Compiles each `gpu.module` under `module`, which must be in the LLVM
  /// dialect, and replaces it by a binary that this device can load.
  LogicalResult adopt(ModuleOp module);

  /// For a reference whose shared buffers are filled in their logical order.
  void ignoreSwizzles();

  /// The launches since the previous call.
  std::vector<LaunchRecord> takeLaunches();
  /// The bytes copied between host and device since the previous call.
  int64_t takeTransferBytes() { return std::exchange(transferBytes, 0); }
  /// Whether some op broke a rule of its specification. It still got the values
  /// that it would without the rule.
  bool sawUndefinedBehaviour() const;

  void *loadModule(std::string_view image) override;
  void *getKernel(void *module, const std::string &name) override;
  void launch(void *kernel, runtime::Dim3 grid, runtime::Dim3 block,
              int32_t sharedBytes, void **parameters) override;
  void launchClusters(void *kernel, runtime::Dim3 cluster, runtime::Dim3 grid,
                      runtime::Dim3 block, int32_t sharedBytes,
                      void **parameters) override;
  void synchronize() override {}
  void *allocate(size_t bytes) override;
  void release(void *memory) override;
  void copy(void *to, const void *from, size_t bytes) override;
  void encode(const runtime::TensorMap &map, void *encoded) override;

private:
  struct Module;
  struct Kernel;

  std::unique_ptr<sim::Machine> machine;
  Heartbeat *heartbeat;
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<LaunchRecord> launches;
  int64_t transferBytes = 0;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_EXECUTION_SIMULATOR_H
