//===- Check.h - Lowered code against its source --------------------------===//

#ifndef LANEFLOW_EXECUTION_CHECK_H
#define LANEFLOW_EXECUTION_CHECK_H

#include "laneflow/Execution/Program.h"

namespace mlir::laneflow {

struct InputOptions {
  uint64_t seed = 1;
  /// The least and the greatest value of floats, and of integers that are no
  /// indices.
  std::optional<std::pair<double, double>> range;
  /// The same for floats alone, unless `range` is set.
  std::optional<std::pair<double, double>> floatRange;
  /// Indices stay below this too.
  int64_t indexLimit = INT64_MAX;
  /// A few floats are up to four times as large, a few values lie at the
  /// program's thresholds, and an index of unknown use may exceed every size.
  bool isWide = false;
  /// Dynamic sizes differ unless they are known to be tied.
  bool sizesDiffer = false;
};

/// The size of dynamic dimensions about which the ops say nothing. It
/// is a multiple of 8 in trial 0, odd in trial 1, and zero after those.
int64_t chooseDynamicSize(ModuleOp module, FunctionType type, unsigned trial);

/// Seeded arguments for a function of `module`. Values differ from element to
/// element, indices are in range, the operands of roots are positive, and
/// weights keep the size of what they multiply.
llvm::Expected<std::vector<Array>> makeInputs(ModuleOp module,
                                              FunctionType type,
                                              const InputOptions &options = {},
                                              unsigned trial = 0);

struct CheckResult {
  /// The first difference, or why the inputs could show none; else empty.
  std::string mismatch;
  /// Those of the first trial.
  std::vector<LaunchRecord> launches;
  /// In that trial, the bytes of arrays that host code itself read or wrote,
  /// and those that the simulator copied to or from the host.
  int64_t hostBytes = 0, transferBytes = 0;
  /// Whether launches and copies were recorded.
  bool isSimulated = false;
};

/// Runs `lowered` and `reference`, which was made from `source`, on the same
/// arguments, and compares every buffer and result. Without `arguments` it
/// makes up some. Fails, after a diagnostic, if either program faults.
FailureOr<CheckResult>
check(ModuleOp source, Program &lowered, Program &reference,
      const InputOptions &options = {},
      std::optional<ArrayRef<Array>> arguments = std::nullopt);

} // namespace mlir::laneflow

#endif // LANEFLOW_EXECUTION_CHECK_H
