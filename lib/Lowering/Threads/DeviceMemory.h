//===- DeviceMemory.h - Buffers and address spaces in kernels -------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_DEVICEMEMORY_H
#define LANEFLOW_LIB_LOWERING_THREADS_DEVICEMEMORY_H

#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::laneflow {

/// Turns attributions into `memref.alloca`. For SPIR-V, upstream would make
/// parameters of them that no launch passes.
void allocateAttributions(gpu::GPUFuncOp function);

/// Makes each buffer in shared memory a global, and moves stack buffers to the
/// entry of their function. Fails if a kernel needs more than the chip has.
LogicalResult placeBuffers(gpu::GPUModuleOp module, const Chip &chip);

/// Replaces memory spaces by the target's numbers. For SPIR-V, the default
/// space becomes the generic one, and each buffer is cast to it from where it
/// really is.
void numberMemorySpaces(Operation *module, bool defaultIsGeneric);

/// Finishes that for SPIR-V, after the conversion to the LLVM dialect.
void numberPrivatePointers(Operation *module);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_DEVICEMEMORY_H
