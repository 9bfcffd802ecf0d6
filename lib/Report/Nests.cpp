//===- Nests.cpp - What the launches of loop nests will touch -------------===//

#include "laneflow/Report/Explanation.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;

namespace {
/// A nest that becomes a launch.
struct Nest {
  Finding *root;
  SmallVector<Finding *, 1> inner;
  /// Its form, and the dimensions along which thread x runs.
  std::string form;
  SmallVector<std::string, 1> leaders;
  std::optional<Traffic> traffic;

  std::string describe() const {
    return leaders.empty()
               ? form
               : form + ", with thread x on " + llvm::join(leaders, " and ");
  }
};
} // namespace

static std::vector<Nest> findNests(Findings &findings, ModuleOp module,
                                   SizeChooser chooseSize) {
  std::vector<Nest> nests;
  DenseSet<Location> places;
  for (Finding &finding : findings.entries) {
    if (finding.topic == "nest" && finding.details.get("kernel")) {
      nests.push_back(
          {&finding, {}, StringRef(finding.decision).split(';').first.str()});
      places.insert(finding.loc);
    } else if (nests.empty()) {
      continue;
    } else if (finding.details.get("sectors_per_request")) {
      nests.back().inner.push_back(&finding);
    } else if (finding.topic == "dimension" && finding.decision == "thread_x") {
      nests.back().leaders.push_back(finding.subject);
    }
  }
  if (nests.empty())
    return nests;
  // Copies of a helper share their places, and may have merged again.
  auto launches = predictTraffic(module, places, chooseSize);
  DenseMap<Location, size_t> taken;
  for (Nest &nest : nests)
    if (auto here = launches.find(nest.root->loc); here != launches.end())
      nest.traffic =
          here->second[taken[nest.root->loc]++ % here->second.size()];
  return nests;
}

/// To one decimal, as it is printed.
static double getRounded(const Traffic &traffic) {
  return std::round(10 * traffic.getSectorsPerRequest()) / 10;
}

static void addChoice(const Nest &nest) {
  const Traffic &traffic = *nest.traffic;
  Finding &root = *nest.root;
  for (Finding *inner : nest.inner)
    inner->details["sectors_per_request"] = getRounded(traffic);
  root.details["sectors_per_request"] = getRounded(traffic);
  root.details.erase("runner_up_sectors_per_request");
  root.details["kernel"] = llvm::json::fixUTF8(traffic.kernel);
  root.details["warps"] = llvm::json::Array(traffic.warps);
  if (StringRef score = StringRef(root.decision).split("; ").second;
      !score.empty())
    root.notes.push_back("selection scored it at " + score.str());
  root.decision = llvm::formatv("{0}; {1:F1} sectors per request", nest.form,
                                getRounded(traffic));
  std::string note = llvm::formatv(
      "its launch is predicted to use {0:P0} of the bytes in those sectors",
      traffic.getUsedShare());
  if (traffic.assumedSize)
    note += llvm::formatv(", if dynamic sizes are {0}", *traffic.assumedSize);
  root.notes.push_back(note);
}

static void addRunnerUp(const Nest &nest, const Nest &other) {
  const Traffic &traffic = *other.traffic;
  Finding &root = *nest.root;
  root.details["runner_up_sectors_per_request"] = getRounded(traffic);
  root.details["runner_up"] =
      llvm::json::Object{{"mapping", other.describe()},
                         {"warps", llvm::json::Array(traffic.warps)}};
  root.decision +=
      llvm::formatv(", against {0:F1} for the runner-up", getRounded(traffic));
  root.notes.push_back(llvm::formatv(
      "the runner-up is {0}, and would touch {1:F2} times the sectors in all",
      other.describe(),
      traffic.sectors / std::max(nest.traffic->sectors, 1.0)));
}

bool Explanation::hasLaunchedNests() const {
  return llvm::any_of(findings.entries, [](const Finding &finding) {
    return finding.topic == "nest" && finding.details.get("kernel");
  });
}

void Explanation::predictNests(ModuleOp module, SizeChooser chooseSize,
                               Explanation *runnerUp, ModuleOp runnerUpModule) {
  std::vector<Nest> nests = findNests(findings, module, chooseSize), others;
  if (runnerUp)
    others = findNests(runnerUp->findings, runnerUpModule, chooseSize);
  for (auto [number, nest] : llvm::enumerate(nests)) {
    if (!nest.traffic)
      continue;
    addChoice(nest);
    if (others.size() == nests.size() && others[number].traffic &&
        others[number].describe() != nest.describe())
      addRunnerUp(nest, others[number]);
  }
}
