//===- CudaDevice.h - Which CUDA context does the work --------------------===//

#ifndef LANEFLOW_LIB_RUNTIME_CUDADEVICE_H
#define LANEFLOW_LIB_RUNTIME_CUDADEVICE_H

#include "laneflow/Runtime/Device.h"
#include <optional>

namespace mlir::laneflow::runtime {

/// The thread's current context, if it has one and that is on the device with
/// this ordinal; else that device's primary context. Null after `fail`. A
/// context always gets the same object, which lives as long as the process.
Device *chooseCudaDevice(std::optional<int> ordinal);

/// The context that holds this address. Null for host memory.
Device *findCudaHolder(const void *address);

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_CUDADEVICE_H
