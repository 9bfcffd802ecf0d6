//===- Runtime.cpp - What compiled host code calls ------------------------===//

#include "laneflow/Runtime/Runtime.h"
#include "Mirrors.h"
#include "SpirVSignature.h"
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

using namespace mlir::laneflow::runtime;

namespace {
/// Modules are loaded by constructors, where no caller could see an error, so
/// the device gets them only when a kernel is needed.
struct Module {
  std::string_view image;
  void *loaded = nullptr;
  std::map<std::string, void *> kernels;
};

/// A device and all that the runtime holds on it.
struct Session {
  explicit Session(Device &device) : device(device), mirrors(device) {}

  bool owns(char *address) const {
    auto next = allocations.upper_bound(address);
    return (next != allocations.begin() &&
            address <= std::prev(next)->first + std::prev(next)->second) ||
           device.isForeign(address);
  }

  Device &device;
  Mirrors mirrors;
  std::map<char *, size_t> allocations;
  /// By their encoding, so that a program which runs again reuses them.
  std::map<std::string, void *> tensorMaps;
};

struct State {
  std::optional<Session> session;
  bool printsErrors = true, wantsOpenCL = false;
  std::string error, takenError;
};
} // namespace

/// Never destroyed, because the destructors of modules run later.
static State &getState() {
  static auto *state = new State;
  return *state;
}

/// Null while an error is pending.
static Session *getSession() {
  State &state = getState();
  if (!state.session && !hasFailed())
    if (std::unique_ptr<Device> device =
            state.wantsOpenCL ? openOpenCL() : openCuda())
      state.session.emplace(*device.release());
  return hasFailed() || !state.session ? nullptr : &*state.session;
}

void mlir::laneflow::runtime::fail(const std::string &message) {
  State &state = getState();
  if (hasFailed())
    return;
  state.error = message;
  if (state.printsErrors)
    std::fprintf(stderr, "laneflow: error: %s\n", message.c_str());
}

bool mlir::laneflow::runtime::hasFailed() { return !getState().error.empty(); }

void mlir::laneflow::runtime::useDevice(Device *device) {
  State &state = getState();
  if (state.session) {
    state.session->mirrors.release(nullptr, 0, kLaneflowFree);
    for (auto [memory, bytes] : state.session->allocations)
      state.session->device.release(memory);
  }
  state.session.reset();
  if (device)
    state.session.emplace(*device);
  state.printsErrors = false;
}

void Device::encode(const TensorMap &, void *) {
  fail("this device has no tensor maps");
}

const char *laneflowTakeError() {
  State &state = getState();
  state.takenError = std::exchange(state.error, "");
  return state.takenError.empty() ? nullptr : state.takenError.c_str();
}

void laneflowReserve(void *host, int64_t bytes) {
  Session *session = getSession();
  if (session && !session->owns(static_cast<char *>(host)))
    session->mirrors.reserve(static_cast<char *>(host), bytes);
}

void *laneflowMap(void *host, int64_t isWritten) {
  Session *session = getSession();
  if (!session || session->owns(static_cast<char *>(host)))
    return host;
  return session->mirrors.map(static_cast<char *>(host), isWritten);
}

void laneflowRelease(void *host, int64_t bytes, int64_t use) {
  if (std::optional<Session> &session = getState().session)
    session->mirrors.release(static_cast<char *>(host), bytes, use);
}

void *mgpuModuleLoad(const void *data, size_t bytes) {
  std::string_view image(static_cast<const char *>(data), bytes);
  getState().wantsOpenCL = isSpirV(image);
  return new Module{image};
}

void *mgpuModuleLoadJIT(const char *text, int) {
  return mgpuModuleLoad(text, std::strlen(text));
}

void mgpuModuleUnload(void *module) { delete static_cast<Module *>(module); }

void *mgpuModuleGetFunction(void *handle, const char *name) {
  auto *module = static_cast<Module *>(handle);
  Session *session = getSession();
  if (session && !module->loaded)
    module->loaded = session->device.loadModule(module->image);
  if (!session || !module->loaded)
    return nullptr;
  void *&kernel = module->kernels[name];
  return kernel ? kernel
                : kernel = session->device.getKernel(module->loaded, name);
}

void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *,
                      void **parameters, void **, size_t) {
  if (Session *session = getSession())
    session->device.launch(function, {gridX, gridY, gridZ},
                           {blockX, blockY, blockZ}, sharedBytes, parameters);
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
    return std::malloc(bytes);
  Session *session = getSession();
  void *memory = session
                     ? session->device.allocate(std::max<uint64_t>(bytes, 1))
                     : nullptr;
  if (memory)
    session->allocations[static_cast<char *>(memory)] = bytes;
  return memory;
}

void mgpuMemFree(void *memory, void *) {
  std::optional<Session> &session = getState().session;
  if (session && session->allocations.erase(static_cast<char *>(memory)))
    session->device.release(memory);
  else if (!hasFailed())
    std::free(memory);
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

void *mgpuTensorMapEncodeTiledMemref(int64_t rank, void *descriptor,
                                     int64_t dataType, int64_t interleave,
                                     int64_t swizzle, int64_t l2Promotion,
                                     int64_t fill, int64_t *box) {
  // CUDA Driver API, CUtensorMapDataType.
  constexpr std::array<uint32_t, 13> kElementBytes = {1, 2, 4, 4, 8, 8, 2,
                                                      4, 8, 2, 4, 4, 4};
  Session *session = getSession();
  if (!session)
    return nullptr;
  // A memref descriptor: two pointers, the offset, the sizes and the strides.
  const auto *fields = static_cast<const int64_t *>(descriptor);
  const int64_t *sizes = fields + 3, *strides = sizes + rank;
  if (rank < 1 || rank > TensorMap::kMaxRank ||
      uint64_t(dataType) >= kElementBytes.size() || strides[rank - 1] != 1) {
    fail(
        "a tensor map needs 1 to 5 dimensions, of which the last has stride 1");
    return nullptr;
  }

  uint32_t bytes = kElementBytes[dataType];
  TensorMap map{static_cast<char **>(descriptor)[1] + fields[2] * bytes,
                uint32_t(rank),
                bytes,
                uint32_t(dataType),
                uint32_t(interleave),
                uint32_t(swizzle),
                uint32_t(l2Promotion),
                uint32_t(fill)};
  for (int64_t dim = 0; dim < rank; ++dim) {
    map.sizes[dim] = sizes[rank - 1 - dim];
    map.box[dim] = box[rank - 1 - dim];
    if (dim > 0)
      map.strides[dim - 1] = strides[rank - 1 - dim] * bytes;
  }
  alignas(Device::kTensorMapBytes) std::array<char, Device::kTensorMapBytes>
      encoded{};
  session->device.encode(map, encoded.data());
  void *&copy = session->tensorMaps[{encoded.data(), encoded.size()}];
  if (!copy) {
    copy = mgpuMemAlloc(encoded.size(), nullptr, 0);
    mgpuMemcpy(copy, encoded.data(), encoded.size(), nullptr);
  }
  return copy;
}
