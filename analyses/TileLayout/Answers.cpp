//===- Answers.cpp - What a rule has said about ops of one kind -----------===//

#include "laneflow/TileLayout/Answers.h"

using namespace mlir;
using namespace mlir::laneflow::tile;

Answers::List Answers::add(unsigned port, Layout layout,
                           function_ref<void(Configs &)> ask) {
  Configs found;
  ask(found);
  List &answer = answers[{port, layout}];
  for (Config &config : found) {
    auto same = llvm::find_if(configs, [&](const Config &known) {
      return known.tie() == config.tie();
    });
    answer.push_back(same != configs.end()
                         ? &*same
                         : &configs.emplace_back(std::move(config)));
  }
  return answer;
}
