//===- Effort.h - The work that inference takes, by phase -------*- C++ -*-===//

#ifndef LANEFLOW_REWRITE_EFFORT_H
#define LANEFLOW_REWRITE_EFFORT_H

#include "mlir/IR/Operation.h"
#include <array>
#include <chrono>

namespace mlir {
class PassInstrumentor;
} // namespace mlir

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

/// Books time on the phase that was last entered. An instrumentor hears of each
/// phase as of an analysis, which gives it a row in `--mlir-timing`.
class PhaseClock {
public:
  PhaseClock(Effort &effort, PassInstrumentor *instrumentor, Operation *op)
      : effort(effort), instrumentor(instrumentor), op(op) {}
  PhaseClock(const PhaseClock &) = delete;
  ~PhaseClock() { stop(); }

  void enter(Effort::Phase phase);
  void stop() { enter(Effort::NumPhases); }

private:
  Effort &effort;
  PassInstrumentor *instrumentor;
  Operation *op;
  Effort::Phase current = Effort::NumPhases;
  std::chrono::steady_clock::time_point start;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_REWRITE_EFFORT_H
