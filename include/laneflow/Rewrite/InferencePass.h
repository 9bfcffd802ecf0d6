//===- InferencePass.h - The body of an inference pass ----------*- C++ -*-===//

#ifndef LANEFLOW_REWRITE_INFERENCEPASS_H
#define LANEFLOW_REWRITE_INFERENCEPASS_H

#include "laneflow/Rewrite/Inference.h"

#include "mlir/Pass/AnalysisManager.h"

namespace mlir::laneflow {

/// Where the reasons of a pass go.
struct Reporting {
  /// To standard output as comments, with the IR left as it was.
  bool dumpOnly = false;
  /// Into a remark at each op.
  bool remarks = false;
  Findings *collected = nullptr;
};

/// Calls `run`, and serves `--mlir-timing` and `--mlir-pass-statistics`.
LogicalResult
runAsPass(StringRef name, AnalysisManager analyses, const Reporting &reporting,
          function_ref<LogicalResult(const InferenceOptions &)> run);

} // namespace mlir::laneflow

#endif // LANEFLOW_REWRITE_INFERENCEPASS_H
