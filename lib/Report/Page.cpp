//===- Page.cpp - An explanation as one HTML page -------------------------===//

#include "laneflow/Report/Page.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;
namespace json = llvm::json;

static constexpr StringLiteral kPage =
#include "Page.inc"
    ;

static json::Value collect(const Explanation &explanation,
                           const SourceText &source) {
  json::Array findings, tiles;
  llvm::StringMap<size_t> tileNumbers;
  for (const Finding &finding : explanation.findings.entries) {
    json::Object entry{
        {"topic", finding.topic},
        {"scope", json::fixUTF8(finding.scope)},
        {"subject", finding.subject},
        {"line", source.getLine(finding.loc)},
        {"decision",
         finding.decision.empty() ? finding.lattice : finding.decision},
        {"notes", json::Array(finding.notes)},
        {"shared",
         finding.details.getBoolean("shared_memory").value_or(false)}};
    if (const json::Value *dims = finding.details.get("dims");
        dims && dims->getAsArray()) {
      json::Value tile =
          json::Object{{"dims", *dims},
                       {"subgroups", finding.details.getInteger("subgroups")}};
      auto [number, isNew] = tileNumbers.try_emplace(
          llvm::formatv("{0}", tile).str(), tiles.size());
      if (isNew)
        tiles.push_back(std::move(tile));
      entry["tile"] = number->second;
    }
    findings.push_back(std::move(entry));
  }
  return json::Object{{"title", json::fixUTF8(source.getName())},
                      {"source", json::fixUTF8(source.getText())},
                      {"launches", json::Array(llvm::map_range(
                                       explanation.launches,
                                       [](const auto &launch) {
                                         return json::fixUTF8(launch.str());
                                       }))},
                      {"optimal", explanation.findings.optimal},
                      {"findings", std::move(findings)},
                      {"tiles", std::move(tiles)}};
}

void laneflow::printPage(const Explanation &explanation,
                         const SourceText &source, raw_ostream &os) {
  auto [before, after] = kPage.split("/* data */");
  std::string data = llvm::formatv("{0}", collect(explanation, source));
  os << before;
  // Without a "<", nothing in the data can end the script element around it.
  llvm::interleave(llvm::split(data, '<'), os, "\\u003c");
  os << after;
}
