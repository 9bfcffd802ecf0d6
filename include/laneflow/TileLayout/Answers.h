//===- Answers.h - What a rule has said about ops of one kind -------------===//

#ifndef LANEFLOW_TILELAYOUT_ANSWERS_H
#define LANEFLOW_TILELAYOUT_ANSWERS_H

#include "laneflow/Selection/CostGraph.h"
#include "laneflow/TileLayout/Layout.h"

#include "llvm/ADT/TinyPtrVector.h"
#include <deque>

namespace mlir::laneflow::tile {

/// One way to run an op: a layout for each of its tile operands, then for each
/// of its tile results, and what one run costs a subgroup.
struct Config {
  SmallVector<Layout, 4> layouts;
  Cost cost = 0;

  auto tie() const { return std::tie(layouts, cost); }
};
using Configs = SmallVector<Config, 4>;

/// Asks a rule each question once. Equal configurations get one address, which
/// lasts as long as this does.
class Answers {
public:
  /// Most answers have one configuration, which this holds without a pointer.
  using List = TinyPtrVector<const Config *>;

  /// The configurations that `ask` adds for a layout on a port.
  List get(unsigned port, Layout layout, function_ref<void(Configs &)> ask) {
    auto known = answers.find({port, layout});
    return known != answers.end() ? known->second : add(port, layout, ask);
  }

private:
  List add(unsigned port, Layout layout, function_ref<void(Configs &)> ask);

  llvm::SmallDenseMap<std::pair<unsigned, Layout>, List, 16> answers;
  std::deque<Config> configs;
};

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_ANSWERS_H
