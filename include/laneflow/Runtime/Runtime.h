//===- Runtime.h - What compiled host code calls --------------------------===//
//
// The `mgpu` functions are those that MLIR's `gpu-to-llvm` emits calls to. All
// work runs in order, and is complete when a stream is synchronized. The driver
// is loaded at the first use: OpenCL if the program's kernels are SPIR-V, else
// CUDA. After an error, which is also printed, calls do nothing until
// `laneflowTakeError` has fetched it. One thread may call at a time.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_RUNTIME_RUNTIME_H
#define LANEFLOW_RUNTIME_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The first error since the previous call, or null. Valid until the next call.
const char *laneflowTakeError(void);

/// Host memory that kernels use gets a mirror on the device, which lives until
/// the host touches the memory again. Before a launch, host code reserves every
/// range, so that ranges which overlap share a mirror, and then maps each.
/// Memory that is already the device's passes through.
void laneflowReserve(void *host, int64_t bytes);
void *laneflowMap(void *host, int64_t isWritten);

// NOLINTNEXTLINE(performance-enum-size): C has no base types for enums.
enum { kLaneflowRead = 0, kLaneflowWrite = 1, kLaneflowFree = 2 };
/// Makes a range safe for the host to read, write or free; null for all memory.
void laneflowRelease(void *host, int64_t bytes, int64_t use);

void *mgpuModuleLoad(const void *data, size_t bytes);
void *mgpuModuleLoadJIT(const char *text, int optLevel);
void mgpuModuleUnload(void *module);
void *mgpuModuleGetFunction(void *module, const char *name);
void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *stream,
                      void **parameters, void **extra, size_t numParameters);

void *mgpuStreamCreate(void);
void mgpuStreamDestroy(void *stream);
void mgpuStreamSynchronize(void *stream);
void mgpuStreamWaitEvent(void *stream, void *event);
void *mgpuEventCreate(void);
void mgpuEventDestroy(void *event);
void mgpuEventSynchronize(void *event);
void mgpuEventRecord(void *event, void *stream);

void *mgpuMemAlloc(uint64_t bytes, void *stream, uint8_t isHostShared);
void mgpuMemFree(void *memory, void *stream);
void mgpuMemcpy(void *to, void *from, size_t bytes, void *stream);
void mgpuMemset16(void *to, uint16_t value, size_t count, void *stream);
void mgpuMemset32(void *to, uint32_t value, size_t count, void *stream);
void mgpuMemHostRegisterMemRef(int64_t rank, void *descriptor,
                               int64_t elementBytes);
void mgpuMemHostUnregisterMemRef(int64_t rank, void *descriptor,
                                 int64_t elementBytes);

/// The enumerations are those of `cuTensorMapEncodeTiled`. `box` is in the
/// order of the memref's dimensions. The map lives in device memory.
void *mgpuTensorMapEncodeTiledMemref(int64_t rank, void *descriptor,
                                     int64_t dataType, int64_t interleave,
                                     int64_t swizzle, int64_t l2Promotion,
                                     int64_t fill, int64_t *box);

#ifdef __cplusplus
}
#endif

#endif // LANEFLOW_RUNTIME_RUNTIME_H
