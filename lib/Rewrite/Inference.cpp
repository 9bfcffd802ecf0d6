//===- Inference.cpp - From IR to rewritten IR ----------------------------===//

#include "laneflow/Rewrite/Inference.h"

#include "Dump.h"

#include "mlir/IR/Threading.h"

using namespace mlir;
using namespace mlir::laneflow;

using Clock = std::chrono::steady_clock;

Effort &Effort::operator+=(const Effort &other) {
  for (auto [mine, theirs] : llvm::zip(time, other.time))
    mine += theirs;
  parts += other.parts;
  ops += other.ops;
  visits += other.visits;
  conversions += other.conversions;
  return *this;
}

namespace {
/// Takes parts through their phases. A part is normally rewritten at once,
/// while it is in the cache. If reasons are wanted, the rewrite waits until
/// they have been put into words, which takes the unchanged module.
class PartRunner {
public:
  PartRunner(const CallGraph &calls, const Inference &inference,
             const InferenceOptions &options)
      : calls(calls), inference(inference), options(options),
        waiting(options.findings ? calls.getParts().size() : 0) {}

  void run(size_t number);
  std::vector<Plan::Reason> takeReasons();
  void rewriteWaiting();

  std::atomic<bool> failed = false;

private:
  struct Work {
    Work(const CallGraph &calls, const Part &part, const Inference &inference,
         const InferenceOptions &options, Clock::time_point start)
        : graph(calls, part, [&](Type type) { return inference.tracks(type); }),
          job(graph, options.driver, options.findings, start) {}
    FlowGraph graph;
    Job job;
  };

  void decide(Work &work, bool thenRewrite);

  const CallGraph &calls;
  const Inference &inference;
  const InferenceOptions &options;
  std::vector<std::optional<Work>> waiting;
  std::mutex effortMutex;
};
} // namespace

void PartRunner::decide(Work &work, bool thenRewrite) {
  Job &job = work.job;
  if (work.graph.getOperations().empty())
    return;
  if (mlir::failed(inference.decide(job))) {
    failed = true;
    return;
  }
  job.finish(Effort::Select);
  if (!job.plan.optimal)
    emitRemark(work.graph.getUnits().front()->getLoc())
        << "selection went past its budget; the result is correct but may not "
           "be the cheapest";
  if (thenRewrite) {
    applyPlan(job.plan, work.graph);
    job.finish(Effort::Rewrite);
  }
  if (options.effort) {
    job.effort.parts = 1;
    job.effort.ops = work.graph.getOperations().size();
    job.effort.conversions = job.plan.conversions.size();
    std::scoped_lock lock(effortMutex);
    *options.effort += job.effort;
  }
}

void PartRunner::run(size_t number) {
  const Part &part = calls.getParts()[number];
  if (options.findings)
    return decide(
        waiting[number].emplace(calls, part, inference, options, Clock::now()),
        /*thenRewrite=*/false);
  Work work(calls, part, inference, options, Clock::now());
  decide(work, options.rewrite);
}

std::vector<Plan::Reason> PartRunner::takeReasons() {
  std::vector<Plan::Reason> reasons;
  for (std::optional<Work> &work : waiting) {
    llvm::move(work->job.plan.reasons, std::back_inserter(reasons));
    options.findings->optimal &= work->job.plan.optimal;
  }
  return reasons;
}

void PartRunner::rewriteWaiting() {
  for (std::optional<Work> &work : waiting)
    applyPlan(work->job.plan, work->graph);
}

LogicalResult laneflow::runInference(Operation *root,
                                     const Inference &inference,
                                     const InferenceOptions &options) {
  auto tracks = [&](Type type) { return inference.tracks(type); };
  auto timed = [&](auto &&step) {
    Clock::time_point start = Clock::now();
    step();
    if (options.effort)
      options.effort->time[Effort::Specialize] += Clock::now() - start;
  };

  std::optional<CallGraph> calls;
  Specialization copies;
  timed([&] {
    if (copies.copy(calls.emplace(root, tracks),
                    [&](auto helper) { return inference.specializes(helper); }))
      calls.emplace(root, tracks);
  });

  // A failure stops no other part, so the errors do not depend on timing.
  PartRunner runner(*calls, inference, options);
  parallelFor(root->getContext(), 0, calls->getParts().size(),
              [&](size_t number) { runner.run(number); });
  if (options.findings && !runner.failed) {
    collectFindings(root, *calls, copies, runner.takeReasons(),
                    *options.findings);
    if (options.rewrite)
      runner.rewriteWaiting();
  }

  timed([&] { copies.merge(); });
  return failure(runner.failed);
}

LogicalResult
laneflow::runAsPass(bool dumpOnly, Findings *collected,
                    function_ref<LogicalResult(const InferenceOptions &)> run) {
  if (!dumpOnly)
    return run({/*rewrite=*/true, collected});
  Findings findings;
  if (failed(run({/*rewrite=*/false, &findings})))
    return failure();
  // A nested pass runs on several ops at once.
  static std::mutex outputMutex;
  std::scoped_lock lock(outputMutex);
  findings.print(llvm::outs());
  llvm::outs().flush();
  return success();
}
