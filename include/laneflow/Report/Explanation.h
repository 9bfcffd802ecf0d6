//===- Explanation.h - Decisions, for people and for tools ----------------===//

#ifndef LANEFLOW_REPORT_EXPLANATION_H
#define LANEFLOW_REPORT_EXPLANATION_H

#include "laneflow/Rewrite/Inference.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

struct Explanation {
  struct Launch {
    std::string kernel;
    /// Nothing for a size that is known only at run time.
    std::array<std::optional<int64_t>, 3> grid, block;
  };

  /// Takes the launches from `module`, whose kernels must be outlined. A kernel
  /// that nothing launches counts with its known sizes.
  Explanation(ModuleOp module, Findings findings);

  /// Keeps the findings about the value with this name, or on this line.
  void narrow(StringRef value, std::optional<unsigned> line);

  void print(raw_ostream &os) const;
  llvm::json::Object toJson() const;

  std::vector<Launch> launches;
  Findings findings;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_REPORT_EXPLANATION_H
