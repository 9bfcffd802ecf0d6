//===- Format.h - The element types of tensor cores -----------------------===//

#ifndef LANEFLOW_LIB_EXECUTION_SIMULATOR_FORMAT_H
#define LANEFLOW_LIB_EXECUTION_SIMULATOR_FORMAT_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/APFloat.h"

namespace mlir::laneflow::sim {

struct Format {
  /// By the name in PTX; of 0 bits for an unknown one.
  static Format get(StringRef name);

  /// Element `number` of packed ones.
  double read(const void *elements, unsigned number) const;
  void write(void *elements, unsigned number, double value,
             bool saturates) const;

  unsigned bits = 0;
  /// Null for integers.
  const llvm::fltSemantics *semantics = nullptr;
  bool isSigned = true;
};

} // namespace mlir::laneflow::sim

#endif // LANEFLOW_LIB_EXECUTION_SIMULATOR_FORMAT_H
