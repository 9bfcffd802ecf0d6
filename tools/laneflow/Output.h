//===- Output.h - Errors and files of the driver --------------------------===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_OUTPUT_H
#define LANEFLOW_TOOLS_LANEFLOW_OUTPUT_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include <functional>

namespace mlir::laneflow::driver {

/// Prints an error that has no place in the input.
LogicalResult fail(const Twine &message);

struct OutputFile {
  std::string path;
  std::function<void(raw_ostream &)> write;
};

/// Refuses an output that is one of these files, by whatever name.
LogicalResult checkIsNoInput(StringRef output, ArrayRef<std::string> inputs);

/// Replaces the files once all are complete, so that a failure or an interrupt
/// leaves what was there.
LogicalResult writeFiles(ArrayRef<OutputFile> files);

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_OUTPUT_H
