//===- InferencePass.cpp - The body of an inference pass ------------------===//

#include "laneflow/Rewrite/InferencePass.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include <mutex>

using namespace mlir;
using namespace mlir::laneflow;

/// Release builds of LLVM compile `Pass::Statistic` and its report to nothing,
/// so the passes answer the flag themselves.
static bool wantsStatistics() {
  llvm::cl::Option *flag =
      llvm::cl::getRegisteredOptions().lookup("mlir-pass-statistics");
  return flag && flag->getNumOccurrences() > 0;
}

static void printStatistics(StringRef name, const Effort &effort) {
  llvm::errs() << name << "\n";
  for (auto [count, text] :
       {std::pair(effort.parts,
                  "parts - Independent parts, each with a solver"),
        {effort.ops, "ops - Ops with a tracked value"},
        {effort.visits, "visits - Runs of a transfer function"},
        {effort.conversions, "conversions - Values converted or made again"}})
    llvm::errs() << llvm::formatv("  (S) {0,8} {1}\n", count, text);
}

LogicalResult
laneflow::runAsPass(StringRef name, AnalysisManager analyses,
                    const Reporting &reporting,
                    function_ref<LogicalResult(const InferenceOptions &)> run) {
  Findings findings;
  Effort effort;
  bool wantsFindings =
      reporting.dumpOnly || reporting.remarks || reporting.collected;
  if (failed(run({/*rewrite=*/!reporting.dumpOnly,
                  wantsFindings ? &findings : nullptr,
                  &effort,
                  {},
                  analyses.getPassInstrumentor()})))
    return failure();
  if (reporting.remarks)
    findings.emitRemarks();

  // A nested pass runs on several ops at once.
  static std::mutex outputMutex;
  std::scoped_lock lock(outputMutex);
  if (wantsStatistics())
    printStatistics(name, effort);
  if (reporting.dumpOnly) {
    findings.print(llvm::outs());
    llvm::outs().flush();
  }
  if (Findings *all = reporting.collected) {
    llvm::move(findings.entries, std::back_inserter(all->entries));
    all->optimal &= findings.optimal;
  }
  return success();
}
