//===- Calls.cpp - What a call on device memory costs the host ------------===//
//
// calls.py runs this, on the folder in which it has compiled two examples.
//
//===----------------------------------------------------------------------===//

#include "laneflow/Runtime/Caller.h"
#include <array>
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <string>

static std::string folder;

#define FIND(library, name) find<decltype(name)>(library, #name)

template <typename FunctionT>
static FunctionT *find(const std::string &library, const char *name) {
  return reinterpret_cast<FunctionT *>(
      dlsym(dlopen(library.c_str(), RTLD_NOW), name));
}

template <typename... Args>
static void callDriver(const char *name, Args... arguments) {
  find<int(Args...)>("libcuda.so.1", name)(arguments...);
}

namespace {
/// A descriptor of rank 1 or 2, in new memory of the driver's.
struct MemRef {
  MemRef() = default;
  MemRef(std::array<int64_t, 4> sizesAndStrides, size_t bytes)
      : sizesAndStrides(sizesAndStrides) {
    callDriver("cuMemAlloc_v2", &allocated, bytes);
    aligned = allocated;
  }

  void *allocated = nullptr, *aligned = nullptr;
  int64_t offset = 0;
  std::array<int64_t, 4> sizesAndStrides{};
};
} // namespace

template <typename CallT>
static void repeat(benchmark::State &state, const std::string &library,
                   CallT call) {
  auto *takeError = FIND(library, laneflowTakeError);
  for ([[maybe_unused]] auto each : state) {
    call();
    if (const char *error = takeError())
      return state.SkipWithError(error);
  }
}

static void callSaxpy(benchmark::State &state) {
  std::string library = folder + "/saxpy.so";
  auto *saxpy =
      find<void(float, MemRef *, MemRef *)>(library, "_mlir_ciface_saxpy");
  MemRef x({1 << 20, 1}, 4 << 20), y({1 << 20, 1}, 4 << 20);
  repeat(state, library, [&] { saxpy(2, &x, &y); });
}
BENCHMARK(callSaxpy)->Name("runtime/saxpy")->Unit(benchmark::kMicrosecond);

static void callMlp(benchmark::State &state) {
  std::string library = folder + "/mlp.so";
  auto *mlp =
      find<void(MemRef *, MemRef *, MemRef *, MemRef *, MemRef *, MemRef *)>(
          library, "_mlir_ciface_main");
  auto *free = FIND(library, mgpuMemFree);
  FIND(library, laneflowSetAllocator)(FIND(library, laneflowGetPool)());
  auto matrix = [](int64_t rows, int64_t columns) {
    return MemRef({rows, columns, columns, 1}, 2 * rows * columns);
  };
  MemRef x = matrix(64, 128), up = matrix(256, 128), upBias({256, 1}, 512),
         down = matrix(64, 256), downBias({64, 1}, 128), result;
  repeat(state, library, [&] {
    mlp(&result, &x, &up, &upBias, &down, &downBias);
    free(result.allocated, nullptr);
  });
}
BENCHMARK(callMlp)->Name("runtime/mlp")->Unit(benchmark::kMicrosecond);

int main(int argc, char **argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2)
    return 2;
  folder = argv[1];
  void *context = nullptr;
  callDriver("cuInit", 0U);
  callDriver("cuDevicePrimaryCtxRetain", &context, 0);
  callDriver("cuCtxSetCurrent", context);
  benchmark::RunSpecifiedBenchmarks();
}
