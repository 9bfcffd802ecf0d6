//===- Input.h - Reads modules as users save them ---------------*- C++ -*-===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_INPUT_H
#define LANEFLOW_TOOLS_LANEFLOW_INPUT_H

#include "laneflow/Report/SourceText.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::laneflow::driver {

/// Reads text or bytecode from a file, or from standard input for "-", into a
/// new buffer of `sources`. Reports why if it returns null.
/// With `relocates`, ops are located in this text, whatever locations it gives
/// them.
OwningOpRef<ModuleOp> readModule(StringRef path, llvm::SourceMgr &sources,
                                 MLIRContext &context, StringRef name = {},
                                 bool relocates = false);

/// The text of the first module that was read.
SourceText getSourceText(const llvm::SourceMgr &sources);

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_INPUT_H
