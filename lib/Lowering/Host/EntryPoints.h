//===- EntryPoints.h - The C interface of host code -----------------------===//

#ifndef LANEFLOW_LIB_LOWERING_HOST_ENTRYPOINTS_H
#define LANEFLOW_LIB_LOWERING_HOST_ENTRYPOINTS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::laneflow {

/// Gives public functions MLIR's C interface, and makes that check its
/// descriptors and return on an error. It starts on `func.func`, whose types
/// say what to check, and ends in the LLVM dialect, which has the wrappers.
class EntryPoints {
public:
  explicit EntryPoints(ModuleOp module);

  /// Makes a failed `cf.assert` an error of the runtime.
  void convertAsserts();
  /// See WideSignatures.h.
  void narrowSignatures();
  void finish();

private:
  struct Signature {
    /// As the source has it.
    StringAttr name;
    /// The parameters that are memrefs, and their words (see Signature.h).
    SmallVector<unsigned> memrefs;
    SmallVector<int64_t> words;
    /// If it returns through a first parameter of its own, the bytes there.
    int64_t resultBytes = 0;
  };

  ModuleOp module;
  llvm::MapVector<StringAttr, Signature> signatures;
  /// Whether no buffer can outlive a call, other than as its result.
  bool ownsBuffers = true;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_HOST_ENTRYPOINTS_H
