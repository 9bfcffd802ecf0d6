//===- Interface.h - What a library offers its callers --------------------===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_INTERFACE_H
#define LANEFLOW_TOOLS_LANEFLOW_INTERFACE_H

#include "laneflow/Report/SourceText.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow::driver {

struct Interface {
  struct Parameter {
    /// As in the source, with its `%`; empty for bytecode.
    std::string name;
    /// In the source, and after bufferization.
    Type declared, type;
    bool isWritten = false;
  };
  struct Function {
    std::string name;
    SmallVector<Parameter> parameters, results;
  };

  /// Reads the host functions of the source.
  Interface(ModuleOp source, const SourceText &text);
  /// Keeps those that are exported after inference, with their new types.
  void update(ModuleOp inferred);

  /// What `laneflowInterface` holds.
  std::string printJson(StringRef device) const;
  /// Declares the functions in C.
  std::string printHeader() const;

  std::string chip;
  std::vector<Function> functions;
};

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_INTERFACE_H
