//===- Jit.h - LLVM-dialect code on this CPU ------------------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_JIT_H
#define LANEFLOW_LIB_EXECUTION_JIT_H

#include "laneflow/Lowering/Host.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::laneflow {

/// What the code is, which decides how much LLVM does to it.
enum class JitEffort : uint8_t { Kernel, Host, Reference };

/// Null after an error. The code can call Laneflow's runtime, the C library and
/// `libraries`.
std::unique_ptr<ExecutionEngine>
compileForHost(ModuleOp module, JitEffort effort,
               ArrayRef<std::string> libraries = {},
               ArrayRef<Weights> weights = {});

/// A function that takes a pointer to each argument and then to its result.
using PackedFunction = void (*)(void **);

/// Null after an error at `loc`.
PackedFunction lookupPacked(ExecutionEngine &engine, StringRef name,
                            Location loc);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_EXECUTION_JIT_H
