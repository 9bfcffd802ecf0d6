//===- CudaDevice.cpp - NVIDIA GPUs, through the CUDA driver API ----------===//
//
// Signatures and constants are those of the CUDA Driver API reference. Handles
// and device addresses are pointer-sized there, and results are `int`.
//
//===----------------------------------------------------------------------===//

#include "CudaDevice.h"
#include "Driver.h"
#include <map>
#include <utility>
#include <vector>

using namespace mlir::laneflow;
using namespace mlir::laneflow::runtime;

static constexpr const char *kLibrary = "libcuda.so.1";
static constexpr void *kDefaultStream = nullptr;

/// Tests as false, after `fail`, if it cannot be loaded.
static const Driver &getDriver() {
  static std::optional<Driver> driver;
  if (!driver || !*driver)
    driver.emplace(kLibrary, "install NVIDIA's driver");
  return *driver;
}

/// The result of a call that may fail without harm.
template <typename... Args>
static int attempt(const char *name, Args... arguments) {
  constexpr int kErrorNotFound = 500;
  auto *function = getDriver().find<int(Args...)>(name);
  return function ? function(arguments...) : kErrorNotFound;
}

template <typename... Args>
static bool call(const char *name, Args... arguments) {
  int result = attempt(name, arguments...);
  if (result == 0)
    return true;
  const char *text = nullptr;
  attempt("cuGetErrorString", result, &text);
  fail(std::string(name) +
       " failed: " + (text ? text : "error " + std::to_string(result)));
  return false;
}

namespace {
/// What the driver knows of an address. For memory that is not its own, the
/// query succeeds and gives zeros; before `cuInit` it fails.
struct Pointer {
  explicit Pointer(const void *address) {
    constexpr int kContext = 1, kMemoryType = 2, kDeviceOrdinal = 9;
    std::array questions = {kContext, kMemoryType, kDeviceOrdinal};
    std::array<void *, 3> answers = {static_cast<void *>(&context), &type,
                                     &ordinal};
    attempt("cuPointerGetAttributes", unsigned(questions.size()),
            questions.data(), answers.data(), address);
  }

  /// Page-locked host memory, of type 1, is mirrored like any other.
  bool isOnDevice() const { return type > 1; }

  void *context = nullptr;
  unsigned type = 0;
  int ordinal = 0;
};

/// CUlaunchAttribute, for CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION.
struct ClusterAttribute {
  int id = 4;
  alignas(8) std::array<unsigned, 16> value{};
};

/// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  void *stream;
  ClusterAttribute *attributes;
  unsigned numAttributes;
};

class CudaDevice : public Device {
public:
  explicit CudaDevice(void *context) : context(context) {}

  void *loadModule(std::string_view image) override {
    void *module = nullptr;
    // PTX must end in a null byte.
    run("cuModuleLoadData", &module, std::string(image).c_str());
    return module;
  }

  void *getKernel(void *module, const std::string &name) override {
    void *kernel = nullptr;
    run("cuModuleGetFunction", &kernel, module, name.c_str());
    return kernel;
  }

  void launch(void *kernel, Dim3 grid, Dim3 block, int32_t sharedBytes,
              void **parameters) override {
    auto [gridX, gridY, gridZ] = narrow(grid);
    auto [x, y, z] = narrow(block);
    if (allowShared(kernel, sharedBytes))
      runTimed("cuLaunchKernel", kernel, gridX, gridY, gridZ, x, y, z,
               unsigned(sharedBytes), kDefaultStream, parameters,
               static_cast<void **>(nullptr));
  }

  void launchClusters(void *kernel, Dim3 cluster, Dim3 grid, Dim3 block,
                      int32_t sharedBytes, void **parameters) override {
    auto [x, y, z] = narrow(cluster);
    ClusterAttribute attribute;
    attribute.value = {x, y, z};
    LaunchConfig config{narrow(grid),   narrow(block), unsigned(sharedBytes),
                        kDefaultStream, &attribute,    1};
    if (allowShared(kernel, sharedBytes))
      runTimed("cuLaunchKernelEx", &config, kernel, parameters,
               static_cast<void **>(nullptr));
  }

  void synchronize() override { run("cuStreamSynchronize", kDefaultStream); }

  void *allocate(size_t bytes) override {
    void *memory = nullptr;
    run("cuMemAlloc_v2", &memory, bytes);
    return memory;
  }

  void release(void *memory) override { run("cuMemFree_v2", memory); }

  void copy(void *to, const void *from, size_t bytes) override {
    if (runTimed("cuMemcpy", to, from, bytes))
      synchronize();
  }

  bool isForeign(const void *address) override {
    return Pointer(address).isOnDevice();
  }

  /// This query fails for memory that the current context cannot access.
  bool reaches(const void *address) override {
    constexpr int kDevicePointer = 3;
    void *alias = nullptr;
    return inContext([&] {
      return attempt("cuPointerGetAttribute", &alias, kDevicePointer,
                     address) == 0;
    });
  }

  void encode(const TensorMap &map, void *encoded) override {
    if (Pointer(map.base).type == 0)
      return fail("a tensor map describes host memory; make it from a ranked "
                  "memref, and pass it straight to its launch");
    std::array<uint32_t, TensorMap::kMaxRank> steps = {1, 1, 1, 1, 1};
    run("cuTensorMapEncodeTiled", encoded, map.dataType, map.rank, map.base,
        map.sizes.data(), map.strides.data(), map.box.data(), steps.data(),
        map.interleave, map.swizzle, map.l2Promotion, map.fill);
  }

  void startTimer() override { isTiming = true; }

  double stopTimer() override {
    double seconds = 0;
    for (auto [start, stop] : std::exchange(events, {})) {
      float milliseconds = 0;
      if (stop && run("cuEventSynchronize", stop))
        run("cuEventElapsedTime", &milliseconds, start, stop);
      seconds += milliseconds / 1e3;
      for (void *event : {start, stop})
        if (event)
          run("cuEventDestroy_v2", event);
    }
    isTiming = false;
    return seconds;
  }

private:
  /// A size past 32 bits becomes one that the driver refuses.
  static std::array<unsigned, 3> narrow(Dim3 sizes) {
    auto fit = [](int64_t size) {
      return size == int64_t(unsigned(size)) ? unsigned(size) : 0;
    };
    return {fit(sizes[0]), fit(sizes[1]), fit(sizes[2])};
  }

  bool allowShared(void *kernel, int32_t bytes) {
    constexpr int kMaxDynamicSharedSizeBytes = 8;
    return bytes == 0 ||
           run("cuFuncSetAttribute", kernel, kMaxDynamicSharedSizeBytes, bytes);
  }

  /// Leaves the thread's stack of contexts as it was.
  template <typename WorkT>
  bool inContext(WorkT work) {
    void *current = nullptr;
    if (!call("cuCtxGetCurrent", &current))
      return false;
    if (current == context)
      return work();
    if (!call("cuCtxPushCurrent_v2", context))
      return false;
    bool isDone = work();
    return call("cuCtxPopCurrent_v2", &current) && isDone;
  }

  template <typename... Args>
  bool run(const char *name, Args... arguments) {
    return inContext([&] { return call(name, arguments...); });
  }

  template <typename... Args>
  bool runTimed(const char *name, Args... arguments) {
    if (!isTiming)
      return run(name, arguments...);
    auto &[start, stop] = events.emplace_back();
    return run("cuEventCreate", &start, 0U) &&
           run("cuEventCreate", &stop, 0U) &&
           run("cuEventRecord", start, kDefaultStream) &&
           run(name, arguments...) &&
           run("cuEventRecord", stop, kDefaultStream);
  }

  void *context;
  bool isTiming = false;
  std::vector<std::pair<void *, void *>> events;
};
} // namespace

/// Null after `fail`.
static void *chooseContext(std::optional<int> ordinal) {
  void *context = nullptr;
  if (!getDriver() || !call("cuInit", 0U) || !call("cuCtxGetCurrent", &context))
    return nullptr;
  if (context && !ordinal)
    return context;
  int wanted = 0, current = 0;
  if (!call("cuDeviceGet", &wanted, ordinal.value_or(0)) ||
      (context && !call("cuCtxGetDevice", &current)))
    return nullptr;
  if (context && current == wanted)
    return context;
  static std::map<int, void *> primaries;
  if (!primaries[wanted])
    call("cuDevicePrimaryCtxRetain", &primaries[wanted], wanted);
  return primaries[wanted];
}

/// A new context may get the handle of a destroyed one, but never its id.
static Device *getDevice(void *context) {
  static auto *devices = new std::map<unsigned long long, CudaDevice>;
  unsigned long long id = 0;
  return context && call("cuCtxGetId", context, &id)
             ? &devices->try_emplace(id, context).first->second
             : nullptr;
}

Device *runtime::chooseCudaDevice(std::optional<int> ordinal) {
  return getDevice(chooseContext(ordinal));
}

/// Memory from a pool belongs to a device, and to no context.
Device *runtime::findCudaHolder(const void *address) {
  static bool isLoaded = false;
  isLoaded = isLoaded || dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD);
  if (!isLoaded)
    return nullptr;
  Pointer pointer(address);
  if (!pointer.isOnDevice())
    return nullptr;
  return getDevice(pointer.context ? pointer.context
                                   : chooseContext(pointer.ordinal));
}

std::unique_ptr<Device> runtime::openCuda() {
  void *context = chooseContext(std::nullopt);
  return context ? std::make_unique<CudaDevice>(context) : nullptr;
}
