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
};

/// All dynamic dimensions get one size, so that shapes which must agree do.
int64_t chooseDynamicSize(FunctionType type, unsigned trial);

/// Seeded arguments for a function of `module`. Values differ from element to
/// element, and integers stay small enough to be indices if any is used as one.
/// `trial` picks the size of dynamic dimensions: first a multiple of 8, then an
/// odd one.
llvm::Expected<std::vector<Array>> makeInputs(ModuleOp module,
                                              FunctionType type, uint64_t seed,
                                              unsigned trial = 0);
llvm::Expected<std::vector<Array>> makeInputs(ModuleOp module,
                                              FunctionType type,
                                              const InputOptions &options,
                                              unsigned trial);

struct CheckResult {
  /// The first difference, in words; empty if there is none.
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
check(ModuleOp source, Program &lowered, Program &reference, uint64_t seed,
      std::optional<ArrayRef<Array>> arguments = std::nullopt);
FailureOr<CheckResult> check(ModuleOp source, Program &lowered,
                             Program &reference, const InputOptions &options,
                             std::optional<ArrayRef<Array>> arguments);

} // namespace mlir::laneflow

#endif // LANEFLOW_EXECUTION_CHECK_H
