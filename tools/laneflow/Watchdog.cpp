//===- Watchdog.cpp - Ends a program that hangs or crashes ----------------===//

#include "Watchdog.h"
#include "Output.h"

#include "llvm/Support/FormatVariadic.h"
#include <csignal>
#include <unistd.h>

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::driver;

static constexpr std::array kSignals = {SIGSEGV, SIGBUS,  SIGFPE,
                                        SIGILL,  SIGABRT, SIGTRAP};

static const Heartbeat *watched;
static void swapHandlers();

static void onSignal(int signal) {
  // The compiler's own crash is for LLVM's handler.
  if (watched->isCompiling) {
    swapHandlers();
    raise(signal);
    return;
  }
  StringRef text =
      signal == SIGFPE
          ? "laneflow: error: the program divided an integer by zero\n"
      : signal == SIGABRT
          ? "laneflow: error: the program aborted\n"
          : "laneflow: error: the program crashed; its host code may access "
            "memory out of bounds, or it may recurse without end\n";
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
  _exit(1);
}

/// Swaps the handlers of the fatal signals with `actions`.
static void swapHandlers() {
  static std::array<struct sigaction, kSignals.size()> actions = [] {
    struct sigaction action = {};
    action.sa_handler = onSignal;
    action.sa_flags = SA_ONSTACK;
    std::array<struct sigaction, kSignals.size()> all{};
    all.fill(action);
    return all;
  }();
  for (auto [signal, action] : llvm::zip(kSignals, actions)) {
    struct sigaction next = action;
    sigaction(signal, &next, &action);
  }
}

static void watch(const std::future<void> &stop, Heartbeat &heartbeat,
                  std::optional<double> limit) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now(), lastBeat = start;
  uint64_t beats = heartbeat.beats;
  while (stop.wait_for(std::chrono::milliseconds(50)) ==
         std::future_status::timeout) {
    bool isCompiling = heartbeat.isCompiling;
    if (uint64_t now = heartbeat.beats; std::exchange(beats, now) != now)
      lastBeat = Clock::now();
    if (isCompiling)
      start = lastBeat;
    double seconds = limit.value_or(isCompiling ? Watchdog::kCompileSeconds
                                                : Watchdog::kSeconds);
    // The reference has no blocks, and may take as long as the simulator did.
    if (Clock::now() - lastBeat <
        std::chrono::duration<double>(seconds) +
            (heartbeat.kernel ? Clock::duration() : lastBeat - start))
      continue;
    std::string message =
        llvm::formatv("did not finish in {0:F1} s and may never end; if it is "
                      "only slow, raise --timeout",
                      seconds);
    if (const void *kernel = heartbeat.kernel)
      emitError(Location::getFromOpaquePointer(kernel))
          << "a block of this kernel " << message;
    else
      (void)fail((isCompiling ? "a step of compiling " : "the program ") +
                 message);
    _exit(1);
  }
}

Watchdog::Watchdog(std::optional<double> seconds)
    : thread(watch, stop.get_future(), std::ref(heartbeat), seconds) {
  watched = &heartbeat;
  swapHandlers();
}

Watchdog::~Watchdog() {
  swapHandlers();
  stop.set_value();
  thread.join();
}
