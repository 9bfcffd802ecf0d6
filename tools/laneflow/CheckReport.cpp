//===- CheckReport.cpp - What check prints --------------------------------===//

#include "CheckReport.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;
namespace json = llvm::json;

static json::Object describe(const Counts &counts) {
  json::Object all;
  for (auto [name, field] : Counts::getFields())
    all[name] = counts.*field;
  return all;
}

/// Each of these is one pass of a warp through the memory pipeline.
static int64_t getCost(const Counts &counts) {
  return counts.globalSectors + counts.bankConflicts + counts.shuffles +
         counts.barriers;
}

/// The worst first.
static json::Array listLines(const CheckResult &result,
                             const SourceText &source) {
  std::map<std::optional<unsigned>, Counts> byLine;
  for (const LaunchRecord &launch : result.launches)
    for (const auto &[place, counts] : launch.places)
      byLine[source.getLine(place)] += counts;
  auto lines = llvm::to_vector<0>(llvm::make_pointer_range(byLine));
  llvm::stable_sort(lines, [](const auto *a, const auto *b) {
    return getCost(a->second) > getCost(b->second);
  });
  return json::Array(
      llvm::map_range(lines, [](const auto *line) -> json::Value {
        return json::Object{{"line", line->first},
                            {"cost", getCost(line->second)},
                            {"counts", describe(line->second)}};
      }));
}

json::Value driver::toJson(const CheckResult &result,
                           const SourceText &source) {
  json::Array launches;
  for (const LaunchRecord &launch : result.launches)
    launches.push_back(json::Object{{"kernel", launch.kernel},
                                    {"grid", json::Array(launch.grid)},
                                    {"block", json::Array(launch.block)},
                                    {"counts", describe(launch.counts)}});
  json::Object all{{"match", result.mismatch.empty()},
                   {"launches", std::move(launches)},
                   {"lines", listLines(result, source)},
                   {"host_bytes", result.hostBytes},
                   {"transfer_bytes", result.transferBytes}};
  if (!result.mismatch.empty())
    all["mismatch"] = result.mismatch;
  return all;
}

void driver::print(const CheckResult &result, raw_ostream &os) {
  for (const LaunchRecord &launch : result.launches) {
    os << llvm::formatv("launch @{0}: grid {1:$[x]}, block {2:$[x]}",
                        launch.kernel, llvm::iterator_range(launch.grid),
                        llvm::iterator_range(launch.block));
    for (auto [name, field] : Counts::getFields())
      if (int64_t count = launch.counts.*field)
        os << ", " << name << " " << count;
    os << "\n";
  }
  if (result.isSimulated && result.launches.empty())
    os << "nothing ran on the device\n";
  if (result.hostBytes != 0)
    os << "host code touched " << result.hostBytes << " bytes of arrays\n";
  if (result.mismatch.empty())
    os << "match\n";
}
