//===- Watchdog.h - Ends a program that hangs or crashes ------------------===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_WATCHDOG_H
#define LANEFLOW_TOOLS_LANEFLOW_WATCHDOG_H

#include "laneflow/Execution/Simulator.h"
#include <future>
#include <thread>

namespace mlir::laneflow::driver {

/// While it lives, a program that makes no progress for `seconds`, or that
/// raises a fatal signal once it runs, ends the process with an error and
/// status 1. Compiled code cannot be stopped in any gentler way.
class Watchdog {
public:
  /// The defaults, for running and for one step of compiling.
  static constexpr double kSeconds = 20, kCompileSeconds = 600;

  explicit Watchdog(std::optional<double> seconds);
  ~Watchdog();

  Heartbeat heartbeat;

private:
  std::promise<void> stop;
  std::thread thread;
};

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_WATCHDOG_H
