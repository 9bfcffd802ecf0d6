//===- Identifiers.h - Symbols that PTX can spell -------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_NVIDIA_IDENTIFIERS_H
#define LANEFLOW_LIB_LOWERING_NVIDIA_IDENTIFIERS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Renames the symbols of kernels for NVIDIA that are no identifiers of PTX,
/// and updates their launches.
void makePtxIdentifiers(ModuleOp module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_NVIDIA_IDENTIFIERS_H
