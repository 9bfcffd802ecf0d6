//===- Answers.cpp - What a rule has said about ops of one kind -----------===//

#include "laneflow/XeLayout/Answers.h"

using namespace mlir;
using namespace mlir::laneflow::xe;

ArrayRef<const Config *> Answers::add(unsigned port, Layout layout,
                                      function_ref<void(Configs &)> ask) {
  Configs found;
  ask(found);
  std::vector<const Config *> &answer = answers[{port, layout}];
  for (Config &config : found) {
    auto same = llvm::find_if(configs, [&](const auto &known) {
      return known->tie() == config.tie();
    });
    if (same == configs.end())
      same = configs.insert(same, std::make_unique<Config>(std::move(config)));
    answer.push_back(same->get());
  }
  return answer;
}
