//===- Writer.h - What the generators write with ----------------*- C++ -*-===//

#ifndef LANEFLOW_BENCH_WRITER_H
#define LANEFLOW_BENCH_WRITER_H

#include "Generators.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <random>

namespace mlir::laneflow::bench {

/// Writes one op per line, and counts them.
class Writer {
public:
  Writer(Shape::Kind kind, uint64_t seed) : kind(kind), random(seed) {}

  template <typename... Args>
  void op(const char *format, Args &&...arguments) {
    os << llvm::formatv(false, format, std::forward<Args>(arguments)...)
       << "\n";
    ++count;
  }
  /// Writes an op with a result, and returns the result's name.
  template <typename... Args>
  std::string value(const char *format, Args &&...arguments) {
    std::string name = "%v" + std::to_string(count);
    os << name << " = ";
    op(format, std::forward<Args>(arguments)...);
    return name;
  }
  int pick(std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  }

  const Shape::Kind kind;
  std::string text;
  llvm::raw_string_ostream os{text};
  int64_t count = 0;

private:
  std::mt19937_64 random;
};

/// A tile of a matrix that is a parameter of the kernel.
struct Tile {
  Tile(Writer &w, StringRef matrix, int rows, int columns, StringRef element)
      : w(w), shape(llvm::formatv("{0}x{1}x{2}", rows, columns, element)),
        type("vector<" + shape + ">"),
        descriptor(w.value("xegpu.create_nd_tdesc {0} : memref<4096x4096x{1}> "
                           "-> !xegpu.tensor_desc<{2}>",
                           matrix, element, shape)) {}

  std::string load(StringRef at = "%m, %n") const {
    return w.value("xegpu.load_nd {0}[{1}] : !xegpu.tensor_desc<{2}> -> {3}",
                   descriptor, at, shape, type);
  }
  void store(StringRef tile) const {
    w.op("xegpu.store_nd {0}, {1}[%m, %n] : {2}, !xegpu.tensor_desc<{3}>", tile,
         descriptor, type, shape);
  }

  Writer &w;
  std::string shape, type, descriptor;
};

inline void openModule(Writer &w) {
  w.op(w.kind == Shape::Tiles
           ? "gpu.module @kernels [#xevm.target<chip = \"pvc\">] {{"
       : w.kind == Shape::Buffers || w.kind == Shape::Neutral
           ? "gpu.module @kernels {{"
           : "module {{");
}

inline void openKernel(Writer &w, int subgroups, StringRef input = "f32") {
  w.op("gpu.func @k{0}(%A: memref<4096x4096x{1}>, %B: memref<4096x4096x{1}>, "
       "%C: memref<4096x4096xf32>, "
       "%m: index, %n: index, %end: index) kernel attributes "
       "{{known_block_size = array<i32: {2}, 1, 1>} {{",
       w.count, input, subgroups * 16);
  w.op("%c0 = arith.constant 0 : index");
  w.op("%c32 = arith.constant 32 : index");
}

inline void closeKernel(Writer &w) { w.op("gpu.return }"); }

/// The softmax of each row of a tile of floats.
std::string softmax(Writer &w, std::string tile, int rows, int columns);

// Many kernels of the kinds that people write
void gemms(Writer &w, int64_t ops);
void kernels(Writer &w, int64_t ops);
void nests(Writer &w, int64_t ops);

// Code that names no vendor
void tiles(Writer &w, int64_t ops);
void layers(Writer &w, int64_t ops);
void elementwise(Writer &w, int64_t ops);
void copies(Writer &w, int64_t ops);
void stencil(Writer &w, int64_t ops);

// Extreme flows of tiles, indices or buffers
void chain(Writer &w, int64_t ops);
void fanOut(Writer &w, int64_t ops);
void conflicts(Writer &w, int64_t ops);
void nesting(Writer &w, int64_t ops);
void rotation(Writer &w, int64_t ops);
void callChain(Writer &w, int64_t ops);
void diamonds(Writer &w, int64_t ops);
void callers(Writer &w, int64_t ops);

} // namespace mlir::laneflow::bench

#endif // LANEFLOW_BENCH_WRITER_H
