//===- Effort.cpp - The work that inference takes, by phase ---------------===//

#include "laneflow/Rewrite/Effort.h"

#include "mlir/Pass/PassInstrumentation.h"

using namespace mlir;
using namespace mlir::laneflow;

Effort &Effort::operator+=(const Effort &other) {
  for (auto [mine, theirs] : llvm::zip(time, other.time))
    mine += theirs;
  parts += other.parts;
  ops += other.ops;
  visits += other.visits;
  conversions += other.conversions;
  return *this;
}

void PhaseClock::enter(Effort::Phase phase) {
  static std::array<SelfOwningTypeID, Effort::NumPhases> ids;
  if (phase == current)
    return;
  auto now = std::chrono::steady_clock::now();
  if (current != Effort::NumPhases) {
    effort.time[current] += now - start;
    if (instrumentor)
      instrumentor->runAfterAnalysis(Effort::kPhaseNames[current], ids[current],
                                     op);
  }
  if (phase != Effort::NumPhases && instrumentor)
    instrumentor->runBeforeAnalysis(Effort::kPhaseNames[phase], ids[phase], op);
  current = phase;
  start = now;
}
