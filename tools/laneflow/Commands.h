//===- Commands.h - The subcommands of the driver -------------------------===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_COMMANDS_H
#define LANEFLOW_TOOLS_LANEFLOW_COMMANDS_H

#include "laneflow/Execution/Check.h"
#include "laneflow/Report/SourceText.h"

namespace mlir::laneflow::driver {

/// A failure is reported before it is returned.
LogicalResult compile(ModuleOp module, const LoweringOptions &options,
                      StringRef output, ArrayRef<int64_t> grid);

/// Whether `compile` knows what to write for this file name.
bool isKnownOutput(StringRef output);

struct ExplainOptions {
  bool json = false;
  std::string value;
  std::optional<unsigned> line;
  /// The HTML file to write, if any.
  std::string page;
};
LogicalResult explain(ModuleOp module, const SourceText &source,
                      const LoweringOptions &lowering,
                      const ExplainOptions &options);

struct CallOptions {
  ExecutionOptions execution;
  std::vector<std::string> arguments;
  /// Seconds without progress after which the program is stopped.
  double timeout = 0;
};

/// Compares `lowered`, which is usually `source` itself, with the source.
LogicalResult check(ModuleOp source, ModuleOp lowered, CallOptions options,
                    const InputOptions &inputs, bool json);
LogicalResult run(ModuleOp module, CallOptions options, StringRef folder);

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_COMMANDS_H
