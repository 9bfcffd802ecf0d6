//===- Inference.h - From IR to rewritten IR ------------------------------===//
//
// Every analysis takes the same way: specialize, then for each part on its own
// thread analyze, select and plan, then either report or rewrite, and at last
// merge the copies of helpers again.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_REWRITE_INFERENCE_H
#define LANEFLOW_REWRITE_INFERENCE_H

#include "laneflow/Dataflow/BackwardAnalysis.h"
#include "laneflow/Rewrite/Plan.h"

#include <chrono>

namespace mlir::laneflow {

/// The work that went into one part, or the sum over all of them.
struct Effort {
  enum Phase : uint8_t { Specialize, Analyze, Select, Rewrite, NumPhases };

  static constexpr std::array<StringLiteral, NumPhases> kPhaseNames = {
      "specialize", "analyze", "select", "rewrite"};

  std::array<std::chrono::nanoseconds, NumPhases> time{};
  uint64_t parts = 0, ops = 0, visits = 0, conversions = 0;

  Effort &operator+=(const Effort &other);
};

/// What `Inference::decide` works on and fills in.
class Job {
public:
  Job(const FlowGraph &graph, DriverOptions driver, bool wantsReasons,
      std::chrono::steady_clock::time_point start)
      : graph(graph), driver(driver), wantsReasons(wantsReasons), start(start) {
  }

  const FlowGraph &graph;
  const DriverOptions driver;
  const bool wantsReasons;
  Plan plan;
  Effort effort;

  /// Books the time since the previous call on `phase`.
  void finish(Effort::Phase phase) {
    auto now = std::chrono::steady_clock::now();
    effort.time[phase] += now - std::exchange(start, now);
  }

private:
  std::chrono::steady_clock::time_point start;
};

/// The part of an inference pass that is particular to its analysis.
class Inference {
public:
  virtual ~Inference() = default;

  /// Whether values of this type have a lattice.
  virtual bool tracks(Type type) const = 0;

  /// Whether each call of a helper should have a copy to itself.
  virtual bool specializes(FunctionOpInterface helper) const {
    return helper.isPrivate() &&
           llvm::any_of(llvm::concat<const Type>(helper.getArgumentTypes(),
                                                 helper.getResultTypes()),
                        [&](Type type) { return tracks(type); });
  }

  /// Analyzes and selects. Runs on many parts at once, and only reads the IR.
  virtual LogicalResult decide(Job &job) const = 0;
};

/// A `Plan::Reason` that no longer points into the IR.
struct Finding {
  StringRef topic;
  Location loc;
  /// The function, and for a copy of a helper the call that it serves.
  std::string scope;
  /// A value's name as the IR prints it, or the name of an op.
  std::string subject;
  std::string lattice;
  std::string decision;
  llvm::json::Object details;
};

/// What inference decided on a whole module, in program order.
struct Findings {
  std::vector<Finding> entries;
  bool optimal = true;

  /// Prints the dump of `print-analysis-only`.
  void print(raw_ostream &os) const;
};

struct InferenceOptions {
  /// If false, the IR is left as it was.
  bool rewrite = true;
  /// If set, the reasons are added to it.
  Findings *findings = nullptr;
  /// If set, the work done is added to it.
  Effort *effort = nullptr;
  DriverOptions driver;
};

/// Runs an inference on everything under `root`.
LogicalResult runInference(Operation *root, const Inference &inference,
                           const InferenceOptions &options = {});

/// The body of an inference pass: calls `run` to rewrite or, with `dumpOnly`,
/// prints the findings to standard output as comments.
LogicalResult
runAsPass(bool dumpOnly, Findings *collected,
          function_ref<LogicalResult(const InferenceOptions &)> run);

} // namespace mlir::laneflow

#endif // LANEFLOW_REWRITE_INFERENCE_H
