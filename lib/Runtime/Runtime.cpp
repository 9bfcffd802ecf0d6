//===- Runtime.cpp - The functions that gpu-to-llvm calls -----------------===//

#include "laneflow/Runtime/Runtime.h"
#include "Session.h"
#include "SpirVSignature.h"
#include <algorithm>
#include <cstring>
#include <vector>

using namespace mlir::laneflow::runtime;

namespace {
/// Modules are loaded by constructors, where no caller could see an error, so
/// a device gets them only when a kernel is needed.
struct Module {
  struct Loaded {
    void *handle = nullptr;
    std::map<std::string, void *> kernels;
  };

  std::string_view image;
  std::map<Device *, Loaded> loaded;
};
} // namespace

void *mgpuModuleLoad(const void *data, size_t bytes) {
  std::string_view image(static_cast<const char *>(data), bytes);
  getState().wantsOpenCL = isSpirV(image);
  return new Module{image};
}

void *mgpuModuleLoadJIT(const char *text, int) {
  return mgpuModuleLoad(text, std::strlen(text));
}

void mgpuModuleUnload(void *module) {
  for (auto &[device, session] : getState().sessions)
    session.constants.release(nullptr, 0, kLaneflowFree);
  delete static_cast<Module *>(module);
}

void *mgpuModuleGetFunction(void *handle, const char *name) {
  auto *module = static_cast<Module *>(handle);
  Session *session = getSession();
  if (!session)
    return nullptr;
  Device &device = session->device;
  Module::Loaded &loaded = module->loaded[&device];
  if (!loaded.handle)
    loaded.handle = device.loadModule(module->image);
  void *&kernel = loaded.kernels[name];
  if (loaded.handle && !kernel)
    kernel = device.getKernel(loaded.handle, name);
  return kernel;
}

void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *,
                      void **parameters, void **, size_t) {
  if (Session *session = getSession()) {
    session->device.launch(function, {gridX, gridY, gridZ},
                           {blockX, blockY, blockZ}, sharedBytes, parameters);
    session->endLoans();
  }
}

void mgpuLaunchClusterKernel(void *function, intptr_t clusterX,
                             intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                             intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                             int32_t sharedBytes, void *, void **parameters,
                             void **) {
  if (Session *session = getSession()) {
    session->device.launchClusters(
        function, {clusterX, clusterY, clusterZ}, {gridX, gridY, gridZ},
        {blockX, blockY, blockZ}, sharedBytes, parameters);
    session->endLoans();
  }
}

void laneflowStartTimer() {
  if (Session *session = getSession())
    session->device.startTimer();
}

double laneflowStopTimer() {
  double seconds = 0;
  for (auto &[device, session] : getState().sessions)
    seconds += device->stopTimer();
  return seconds;
}

void *mgpuStreamCreate() { return nullptr; }
void mgpuStreamDestroy(void *) {}
void mgpuStreamSynchronize(void *) {
  if (Session *session = getSession())
    session->device.synchronize();
}
void mgpuStreamWaitEvent(void *, void *) {}
void *mgpuEventCreate() { return nullptr; }
void mgpuEventDestroy(void *) {}
void mgpuEventSynchronize(void *) { mgpuStreamSynchronize(nullptr); }
void mgpuEventRecord(void *, void *) {}

/// Memory that the host shares is host memory, which gets a mirror like any
/// other.
void *mgpuMemAlloc(uint64_t bytes, void *, uint8_t isHostShared) {
  if (isHostShared)
    return laneflowAllocate(bytes);
  Session *session = getSession();
  void *memory = session
                     ? session->device.allocate(std::max<uint64_t>(bytes, 1))
                     : nullptr;
  if (!memory)
    return nullptr;
  session->allocations[static_cast<char *>(memory)] = bytes;
  if (getState().depth > 0)
    getState().allocated.insert(memory);
  return memory;
}

void mgpuMemFree(void *memory, void *) {
  Session *session = findHolder(memory);
  if (!session)
    return laneflowFree(memory);
  getState().allocated.erase(memory);
  session->allocations.erase(static_cast<char *>(memory));
  session->device.release(memory);
}

void mgpuMemcpy(void *to, void *from, size_t bytes, void *) {
  if (Session *session = getSession(); session && bytes != 0)
    session->device.copy(to, from, bytes);
}

template <typename T>
static void fill(void *to, T value, size_t count) {
  std::vector<T> values(count, value);
  mgpuMemcpy(to, values.data(), count * sizeof(T), nullptr);
}
void mgpuMemset16(void *to, uint16_t value, size_t count, void *) {
  fill(to, value, count);
}
void mgpuMemset32(void *to, uint32_t value, size_t count, void *) {
  fill(to, value, count);
}

/// Mirrors make any host memory usable, registered or not.
void mgpuMemHostRegisterMemRef(int64_t, void *, int64_t) {}
void mgpuMemHostUnregisterMemRef(int64_t, void *, int64_t) {}
