//===- Settings.h - What a thread has told the runtime --------------------===//

#ifndef LANEFLOW_LIB_RUNTIME_SETTINGS_H
#define LANEFLOW_LIB_RUNTIME_SETTINGS_H

#include "laneflow/Runtime/Caller.h"

namespace mlir::laneflow::runtime {

/// The libraries that are linked into one program share those of the first, as
/// the program reaches only that one's functions. So the layout is fixed.
struct Settings {
  /// The pending error, from `malloc`.
  char *error;
  void *stream;
  const LaneflowAllocator *allocator;
  bool isQuiet;
};

Settings &getSettings();

/// For all threads, from now on.
void stopPrintingErrors();

} // namespace mlir::laneflow::runtime

extern "C" mlir::laneflow::runtime::Settings *laneflowGetSettings();

#endif // LANEFLOW_LIB_RUNTIME_SETTINGS_H
