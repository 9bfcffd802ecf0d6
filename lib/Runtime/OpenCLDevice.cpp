//===- OpenCLDevice.cpp - Intel GPUs and PoCL, through OpenCL -------------===//
//
// Buffers are coarse-grained shared virtual memory, because memrefs hold plain
// pointers (OpenCL API 3.0, "Shared Virtual Memory").
//
//===----------------------------------------------------------------------===//

#include "Driver.h"
#include "SpirVSignature.h"
#include <filesystem>
#include <fstream>
#include <list>
#include <utility>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

using namespace mlir::laneflow::runtime;

/// Calls an OpenCL function by the signature that its header declares.
#define LANEFLOW_CL(name, ...)                                                 \
  invoke(driver.find<decltype(name)>(#name), #name, __VA_ARGS__)

namespace {
class OpenCLDevice : public Device {
public:
  OpenCLDevice() {
    if (!driver)
      return;
    for (cl_device_type type : {cl_device_type(CL_DEVICE_TYPE_GPU),
                                cl_device_type(CL_DEVICE_TYPE_ALL)})
      device = device ? device : findDevice(type);
    if (!device) {
      fail("no OpenCL device takes SPIR-V; install Intel's compute runtime or "
           "PoCL, or point "
           "OCL_ICD_VENDORS at one");
      return;
    }
    context = LANEFLOW_CL(clCreateContext, nullptr, 1, &device, nullptr,
                          nullptr, &status);
    std::array<cl_queue_properties, 3> properties = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    if (context)
      queue = LANEFLOW_CL(clCreateCommandQueueWithProperties, context, device,
                          properties.data(), &status);
  }

  void *loadModule(std::string_view image) override {
    if (!isSpirV(image)) {
      fail("OpenCL needs SPIR-V; compile for pvc or bmg");
      return nullptr;
    }
    std::vector<uint32_t> words = dropErrorBounds(image);
    const char *options =
        words.size() == image.size() / sizeof(uint32_t)
            ? "-cl-std=CL3.0"
            : "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt";
    if (getInfo(device, CL_DEVICE_EXTENSIONS)
            .find("cl_intel_subgroup_2d_block_io") == std::string::npos)
      words = dropAnnotations(words);
    cl_program program =
        LANEFLOW_CL(clCreateProgramWithIL, context, words.data(),
                    words.size() * sizeof(uint32_t), &status);
    auto *build = driver.find<decltype(clBuildProgram)>("clBuildProgram");
    if (!program || !build)
      return nullptr;
    if (build(program, 1, &device, options, nullptr, nullptr) == CL_SUCCESS)
      return &modules.emplace_back(Module{program, image});

    size_t size = 0;
    LANEFLOW_CL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0,
                nullptr, &size);
    std::string log(size, '\0');
    LANEFLOW_CL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG,
                size, log.data(), nullptr);
    fail("the OpenCL device '" + getInfo(device, CL_DEVICE_NAME) +
         "' cannot build the kernels" + findMissingExtension(image) + "\n" +
         log.substr(0, log.find('\0')));
    return nullptr;
  }

  void *getKernel(void *handle, const std::string &name) override {
    auto *module = static_cast<Module *>(handle);
    std::optional<std::vector<uint32_t>> sizes =
        getParameterSizes(module->image, name);
    if (!sizes) {
      fail("found no kernel '" + name +
           "' that takes only numbers and pointers");
      return nullptr;
    }
    return &kernels.emplace_back(Kernel{
        LANEFLOW_CL(clCreateKernel, module->program, name.c_str(), &status),
        *sizes});
  }

  void launch(void *handle, Dim3 grid, Dim3 block, int32_t,
              void **parameters) override {
    const auto &[kernel, sizes] = *static_cast<Kernel *>(handle);
    for (cl_uint i = 0; i < sizes.size(); ++i) {
      if (sizes[i] == 0)
        LANEFLOW_CL(clSetKernelArgSVMPointer, kernel, i,
                    *static_cast<void **>(parameters[i]));
      else
        LANEFLOW_CL(clSetKernelArg, kernel, i, sizes[i], parameters[i]);
    }
    std::array<size_t, 3> all{}, local{};
    for (size_t axis = 0; axis < all.size(); ++axis) {
      local[axis] = block[axis];
      all[axis] = grid[axis] * block[axis];
    }
    if (!hasFailed())
      LANEFLOW_CL(clEnqueueNDRangeKernel, queue, kernel, 3, nullptr, all.data(),
                  local.data(), 0, nullptr, addEvent());
  }

  void synchronize() override { LANEFLOW_CL(clFinish, queue); }

  void *allocate(size_t bytes) override {
    void *memory =
        LANEFLOW_CL(clSVMAlloc, context, CL_MEM_READ_WRITE, bytes, 0);
    if (!memory)
      fail("cannot allocate " + std::to_string(bytes) +
           " bytes on the OpenCL device");
    return memory;
  }

  void release(void *memory) override {
    synchronize();
    if (auto *free = driver.find<decltype(clSVMFree)>("clSVMFree"))
      free(context, memory);
  }

  void copy(void *to, const void *from, size_t bytes) override {
    LANEFLOW_CL(clEnqueueSVMMemcpy, queue, CL_TRUE, to, from, bytes, 0, nullptr,
                addEvent());
  }

  void startTimer() override { isTiming = true; }

  double stopTimer() override {
    synchronize();
    double seconds = 0;
    for (cl_event event : std::exchange(events, {})) {
      if (!event)
        continue;
      cl_ulong start = 0, end = 0;
      LANEFLOW_CL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START,
                  sizeof(start), &start, nullptr);
      LANEFLOW_CL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END,
                  sizeof(end), &end, nullptr);
      LANEFLOW_CL(clReleaseEvent, event);
      seconds += double(end - start) / 1e9;
    }
    isTiming = false;
    return seconds;
  }

private:
  struct Module {
    cl_program program;
    std::string_view image;
  };
  struct Kernel {
    cl_kernel kernel;
    std::vector<uint32_t> sizes;
  };

  cl_event *addEvent() { return isTiming ? &events.emplace_back() : nullptr; }

  /// The end of a message, if a built-in of the module is why it did not build.
  std::string findMissingExtension(std::string_view image) const {
    std::string offered = getInfo(device, CL_DEVICE_EXTENSIONS);
    for (auto [builtIn, extension] :
         {std::pair("intel_sub_group_2d_block",
                    "cl_intel_subgroup_2d_block_io"),
          {"matrix_mad", "cl_intel_subgroup_matrix_multiply_accumulate"}})
      if (image.find(builtIn) != std::string::npos &&
          offered.find(extension) == std::string::npos)
        return std::string("; they need ") + extension +
               ", which Intel's GPUs have; linalg does without under --no-fuse";
    return ". Its compiler says:";
  }

  /// A function gives its status either as its result or through `&status`.
  template <typename ResultT, typename... Parameters, typename... Args>
  ResultT invoke(ResultT (*function)(Parameters...), const char *name,
                 Args... arguments) {
    status = CL_SUCCESS;
    ResultT result = function ? function(arguments...) : ResultT();
    if constexpr (std::is_same_v<ResultT, cl_int>)
      status = result;
    if (status != CL_SUCCESS)
      fail(std::string(name) + " failed with OpenCL error " +
           std::to_string(status));
    return result;
  }

  /// Empty if the device is too old to know the question.
  std::string getInfo(cl_device_id candidate, cl_device_info what) const {
    std::array<char, 16384> text{};
    if (auto *get = driver.find<decltype(clGetDeviceInfo)>("clGetDeviceInfo"))
      get(candidate, what, text.size() - 1, text.data(), nullptr);
    return text.data();
  }

  /// Having no platform, or no device on one, counts as an error in OpenCL.
  cl_device_id findDevice(cl_device_type type) const {
    auto *getPlatforms =
        driver.find<decltype(clGetPlatformIDs)>("clGetPlatformIDs");
    auto *getDevices = driver.find<decltype(clGetDeviceIDs)>("clGetDeviceIDs");
    std::array<cl_platform_id, 16> platforms{};
    if (!getPlatforms || !getDevices ||
        getPlatforms(platforms.size(), platforms.data(), nullptr) != CL_SUCCESS)
      return nullptr;
    for (cl_platform_id platform : platforms) {
      cl_device_id candidate = nullptr;
      if (platform &&
          getDevices(platform, type, 1, &candidate, nullptr) == CL_SUCCESS &&
          getInfo(candidate, CL_DEVICE_IL_VERSION).find("SPIR-V") !=
              std::string::npos)
        return candidate;
    }
    return nullptr;
  }

  Driver driver{"libOpenCL.so.1",
                "install an OpenCL loader, such as ocl-icd-libopencl1"};
  cl_int status = CL_SUCCESS;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  std::list<Module> modules;
  std::list<Kernel> kernels;
  bool isTiming = false;
  std::vector<cl_event> events;
};
} // namespace

/// A vendor's library may bring its own version of LLVM, whose unversioned
/// references would bind to the program's. Loading it ahead of the OpenCL
/// loader makes it prefer its own. cl_khr_icd says where the libraries are
/// listed.
static void isolateVendorLibraries() {
  const char *folder = std::getenv("OCL_ICD_VENDORS");
  std::error_code ignored;
  for (const auto &entry : std::filesystem::directory_iterator(
           folder ? folder : "/etc/OpenCL/vendors", ignored)) {
    std::ifstream listing(entry.path());
    if (std::string library;
        entry.path().extension() == ".icd" && std::getline(listing, library))
      dlopen(library.c_str(), RTLD_LAZY | RTLD_DEEPBIND);
  }
}

std::unique_ptr<Device> mlir::laneflow::runtime::openOpenCL() {
  if (dlsym(RTLD_DEFAULT, "LLVMContextCreate"))
    isolateVendorLibraries();
  auto device = std::make_unique<OpenCLDevice>();
  return hasFailed() ? nullptr : std::move(device);
}
