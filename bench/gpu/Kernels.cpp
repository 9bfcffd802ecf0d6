//===- Kernels.cpp - Times compiled kernels on a device -------------------===//
//
// Runs the libraries that pack.sh puts beside this program. A kernel's values
// are checked first. Its time is the median over calls on buffers that stay on
// the device, from events around each launch and copy of a call. The copy that
// it is compared with is timed the same way.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {
using Floats = std::vector<float>;
/// The sizes and then the strides of an array.
using Layout = std::vector<int64_t>;

struct Problem {
  const char *name;
  /// How many whole matrices it reads and writes.
  int matrices;
  /// The values of the first elements of the output.
  size_t count;
  std::function<float(size_t)> expect;
  Layout inputs, output;
  /// For a product, whose inputs are halves.
  double flops = 0;
};

/// The runtime inside one compiled library.
class Library {
public:
  explicit Library(const std::filesystem::path &path)
      : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {}
  explicit operator bool() const { return handle; }

  template <typename Result = void, typename... Args>
  Result call(const char *name, Args... arguments) const {
    return reinterpret_cast<Result (*)(Args...)>(dlsym(handle, name))(
        arguments...);
  }
  void copy(void *to, const void *from, size_t bytes) const {
    call("mgpuMemcpy", to, from, bytes, kStream);
  }
  bool hasFailed() const { return call<const char *>("laneflowTakeError"); }

  static constexpr void *kStream = nullptr;

private:
  void *handle;
};

struct DeviceMatrix {
  template <typename T>
  DeviceMatrix(const Library &library, const std::vector<T> &values,
               const Layout &layout)
      : library(library) {
    size_t bytes = values.size() * sizeof(T);
    descriptor.allocated = descriptor.aligned = library.call<void *>(
        "mgpuMemAlloc", bytes, Library::kStream, uint8_t(0));
    library.copy(descriptor.aligned, values.data(), bytes);
    std::copy(layout.begin(), layout.end(), descriptor.sizesAndStrides.begin());
  }
  DeviceMatrix(const DeviceMatrix &) = delete;
  ~DeviceMatrix() {
    library.call("mgpuMemFree", descriptor.aligned, Library::kStream);
  }

  const Library &library;
  struct {
    void *allocated, *aligned;
    int64_t offset;
    std::array<int64_t, 4> sizesAndStrides;
  } descriptor{};
};
} // namespace

static double getMedianSeconds(const Library &library,
                               const std::function<void()> &run) {
  std::array<double, 21> times{};
  for (double &time : times) {
    library.call("laneflowStartTimer");
    run();
    time = library.call<double>("laneflowStopTimer");
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Prints one row, and returns whether the values were right.
static bool measure(const Library &library, const Problem &problem,
                    const Floats &a, const Floats &b) {
  Floats output(a.size(), -1);
  size_t bytes = a.size() * sizeof(float);
  auto upload = [&](const Floats &values) {
    const Layout &layout = problem.inputs;
    return problem.flops > 0 ? DeviceMatrix(library,
                                            std::vector<_Float16>(
                                                values.begin(), values.end()),
                                            layout)
                             : DeviceMatrix(library, values, layout);
  };
  DeviceMatrix onA = upload(a), onB = upload(b),
               onOutput(library, output, problem.output);
  auto run = [&] {
    library.call("_mlir_ciface_run", &onA.descriptor, &onB.descriptor,
                 &onOutput.descriptor);
  };
  run();
  library.copy(output.data(), onOutput.descriptor.aligned, bytes);
  if (library.hasFailed()) {
    std::puts("does not run");
    return false;
  }
  for (size_t i = 0; i < problem.count; ++i) {
    if (output[i] != problem.expect(i)) {
      std::printf("wrong: element %zu is %g, not %g\n", i, output[i],
                  problem.expect(i));
      return false;
    }
  }
  double seconds = getMedianSeconds(library, run);
  if (problem.flops > 0) {
    std::printf("%10.1f %9.1f TFLOP/s\n", seconds * 1e6,
                problem.flops / seconds / 1e12);
    return true;
  }
  double copySeconds = getMedianSeconds(library, [&] {
    library.copy(onOutput.descriptor.aligned, onA.descriptor.aligned, bytes);
  });
  double rate = problem.matrices * double(bytes) / seconds,
         copyRate = 2 * double(bytes) / copySeconds;
  std::printf("%10.1f %9.1f %9.1f %7.0f%%\n", seconds * 1e6, rate / 1e9,
              copyRate / 1e9, 100 * rate / copyRate);
  return true;
}

static std::vector<Problem> getProblems(const Floats &a, const Floats &b,
                                        size_t side) {
  size_t area = a.size();
  auto add = [&](size_t i) { return a[i] + b[i]; };
  auto transpose = [&, side](size_t i) {
    return a[i % side * side + i / side];
  };
  auto row = [&, side](size_t i) { return a.data() + i * side; };
  // Whole rows from the top, as all of a product takes a CPU too long.
  size_t checked = std::min<size_t>(side, 65) * side;
  auto product = [=, &b](size_t i) {
    float sum = 0;
    for (size_t k = 0; k < side; ++k)
      sum += row(i / side)[k] * b[k * side + i % side];
    return sum;
  };
  auto n = int64_t(side);
  Layout flat = {n * n, 1}, line = {n, 1}, rows = {n, n, n, 1},
         columns = {n, n, 1, n};
  return {
      {"saxpy", 3, area, [&](size_t i) { return 2 * a[i] + b[i]; }, flat, flat},
      {"add_row_major", 3, area, add, rows, rows},
      {"add_col_major", 3, area, add, columns, columns},
      {"transpose", 2, area, transpose, rows, rows},
      {"row_sums", 1, side,
       [=](size_t i) { return std::accumulate(row(i), row(i + 1), 0.F); }, rows,
       line},
      {"sum", 1, 1,
       [=](size_t) { return std::accumulate(row(0), row(side), 0.F); }, flat,
       line},
      {"matvec", 1, side,
       [=, &b](size_t i) {
         return std::inner_product(row(i), row(i + 1), b.data(), 0.F);
       },
       rows, line},
      {"tma_copy", 2, area, [&](size_t i) { return a[i]; }, rows, rows},
      {"tma_transpose", 2, area, transpose, rows, rows},
      {"tma_gemm", 0, checked, product, rows, rows,
       2 * double(area) * double(side)}};
}

int main() {
  std::filesystem::path folder =
      std::filesystem::canonical("/proc/self/exe").parent_path();
  size_t side = 0;
  if (!(std::ifstream(folder / "side") >> side)) {
    std::fputs("error: no kernels lie beside this program; make them with "
               "bench/gpu/pack.sh\n",
               stderr);
    return 1;
  }
  // Small integers add up exactly in any order.
  std::minstd_rand random;
  Floats a(side * side), b(side * side);
  for (Floats *matrix : {&a, &b})
    for (float &value : *matrix)
      value = float(int(random() % 17) - 8);

  bool isRight = true;
  std::printf("%-14s %-9s %10s %9s %9s %8s\n", "kernel", "mapping", "us",
              "GB/s", "copy GB/s", "of copy");
  for (const Problem &problem : getProblems(a, b, side)) {
    for (std::string variant : {"laneflow", "default", "tiled"}) {
      Library library(folder / (problem.name + ("." + variant) + ".so"));
      if (!library)
        continue;
      std::printf("%-14s %-9s ", problem.name, variant.c_str());
      std::fflush(stdout);
      isRight &= measure(library, problem, a, b) || variant != "laneflow";
    }
  }
  return !isRight;
}
