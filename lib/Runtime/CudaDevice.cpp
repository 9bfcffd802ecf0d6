//===- CudaDevice.cpp - NVIDIA GPUs, through the CUDA driver API ----------===//
//
// Signatures and constants are those of the CUDA Driver API reference. Handles
// and device addresses are pointer-sized there, and results are `int`.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

using namespace mlir::laneflow::runtime;

namespace {
class CudaDevice : public Device {
public:
  CudaDevice() {
    int device = 0;
    if (driver && call("cuInit", 0U) && call("cuDeviceGet", &device, 0) &&
        call("cuDevicePrimaryCtxRetain", &context, device))
      call("cuCtxSetCurrent", context);
  }

  void *loadModule(std::string_view image) override {
    void *module = nullptr;
    // PTX must end in a null byte.
    enter() && call("cuModuleLoadData", &module, std::string(image).c_str());
    return module;
  }

  void *getKernel(void *module, const std::string &name) override {
    void *kernel = nullptr;
    call("cuModuleGetFunction", &kernel, module, name.c_str());
    return kernel;
  }

  void launch(void *kernel, Dim3 grid, Dim3 block, int32_t sharedBytes,
              void **parameters) override {
    constexpr int kMaxDynamicSharedSizeBytes = 8;
    if (enter() && sharedBytes > 0)
      call("cuFuncSetAttribute", kernel, kMaxDynamicSharedSizeBytes,
           sharedBytes);
    call("cuLaunchKernel", kernel, unsigned(grid[0]), unsigned(grid[1]),
         unsigned(grid[2]), unsigned(block[0]), unsigned(block[1]),
         unsigned(block[2]), unsigned(sharedBytes), kDefaultStream, parameters,
         static_cast<void **>(nullptr));
  }

  void synchronize() override {
    enter() && call("cuStreamSynchronize", kDefaultStream);
  }

  void *allocate(size_t bytes) override {
    void *memory = nullptr;
    enter() && call("cuMemAlloc_v2", &memory, bytes);
    return memory;
  }

  void release(void *memory) override {
    enter() && call("cuMemFree_v2", memory);
  }

  void copy(void *to, const void *from, size_t bytes) override {
    if (enter() && call("cuMemcpy", to, from, bytes))
      synchronize();
  }

  /// For memory that it does not know, this query succeeds and gives 0.
  bool isForeign(const void *address) override {
    int memoryTypeAttribute = 2;
    unsigned type = 0;
    void *answer = &type;
    return enter() &&
           call("cuPointerGetAttributes", 1U, &memoryTypeAttribute, &answer,
                address) &&
           type != 0;
  }

  void encode(const TensorMap &map, void *encoded) override {
    std::array<uint32_t, TensorMap::kMaxRank> steps = {1, 1, 1, 1, 1};
    call("cuTensorMapEncodeTiled", encoded, map.dataType, map.rank, map.base,
         map.sizes.data(), map.strides.data(), map.box.data(), steps.data(),
         map.interleave, map.swizzle, map.l2Promotion, map.fill);
  }

private:
  static constexpr void *kDefaultStream = nullptr;

  template <typename... Args>
  bool call(const char *name, Args... arguments) {
    auto *function = driver.find<int(Args...)>(name);
    int result = function ? function(arguments...) : 0;
    if (result != 0) {
      const char *text = nullptr;
      if (auto *describe =
              driver.find<int(int, const char **)>("cuGetErrorString"))
        describe(result, &text);
      fail(std::string(name) +
           " failed: " + (text ? text : "error " + std::to_string(result)));
    }
    return function && result == 0;
  }

  /// The context is per thread, and the program may call from any.
  bool enter() { return call("cuCtxSetCurrent", context); }

  Driver driver{"libcuda.so.1", "install NVIDIA's driver"};
  void *context = nullptr;
};
} // namespace

std::unique_ptr<Device> mlir::laneflow::runtime::openCuda() {
  auto device = std::make_unique<CudaDevice>();
  return hasFailed() ? nullptr : std::move(device);
}
