//===- Neutral.cpp - Code that names no vendor ----------------------------===//

#include "Writer.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::bench;

/// A product, which may end in a softmax.
static void writeTileKernel(Writer &w) {
  int m = w.pick({64, 128}), n = w.pick({64, 128}), k = w.pick({32, 64});
  StringRef input = w.pick({0, 1}) ? "f16" : "bf16";
  w.op("gpu.func @k{0}(%A: memref<4096x4096x{1}>, %B: memref<4096x4096x{1}>, "
       "%C: memref<4096x4096xf32>) kernel attributes {{laneflow.tile_kernel, "
       "known_block_size = array<i32: {2}, 1, 1>} {{",
       w.count, input, m * 2);
  for (int number : {0, 32, 64, 128, 4096})
    w.op("%c{0} = arith.constant {0} : index", number);
  w.op("%pad = arith.constant 0.0 : {0}", input);
  w.op("%m = arith.muli {0}, %c{1} : index", w.value("gpu.block_id x"), m);
  w.op("%n = arith.muli {0}, %c{1} : index", w.value("gpu.block_id y"), n);
  std::string sums = llvm::formatv("vector<{0}x{1}xf32>", m, n);
  std::string sum = w.value(
      "scf.for %k = %c0 to %c4096 step %c{0} iter_args(%acc = {1}) -> ({2}) {{",
      k, w.value("arith.constant dense<0.0> : {0}", sums), sums);
  auto read = [&](StringRef place, int rows, int columns) {
    return w.value("vector.transfer_read {0}, %pad {{in_bounds = [true, true]} "
                   ": memref<4096x4096x{1}>, vector<{2}x{3}x{1}>",
                   place, input, rows, columns);
  };
  std::string a = read("%A[%m, %k]", m, k), b = read("%B[%k, %n]", k, n);
  w.op("scf.yield {0} : {1} }",
       w.value("vector.contract {{indexing_maps = [affine_map<(m, n, k) -> (m, "
               "k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> "
               "(m, n)>], iterator_types = [\"parallel\", \"parallel\", "
               "\"reduction\"]} {0}, {1}, %acc : vector<{2}x{4}x{5}>, "
               "vector<{4}x{3}x{5}> into {6}",
               a, b, m, n, k, input, sums),
       sums);
  w.op("vector.transfer_write {0}, %C[%m, %n] {{in_bounds = [true, true]} : "
       "{1}, memref<4096x4096xf32>",
       w.pick({0, 0, 1}) ? softmax(w, sum, m, n) : sum, sums);
  closeKernel(w);
}

void bench::tiles(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;)
    writeTileKernel(w);
}

/// One function of `ops` linalg ops, which `step` adds after the last value.
/// `%x` and `%w` are its parameters, and `%empty` has their type `!t`.
static void writeGraph(Writer &w, int64_t ops,
                       function_ref<std::string(StringRef)> step) {
  w.os << "!t = tensor<256x256xf16>\n";
  openModule(w);
  w.op("func.func @model(%x: !t, %w: !t) -> !t {{");
  w.op("%zero = arith.constant 0.0 : f16");
  w.op("%empty = tensor.empty() : !t");
  std::string value = "%x";
  while (w.count < ops)
    value = step(value);
  w.op("return {0} : !t }", value);
}

static std::string combine(Writer &w, StringRef a, StringRef b) {
  return w.value("linalg.{0} ins({1}, {2} : !t, !t) outs(%empty : !t) -> !t",
                 std::array{"add", "mul", "max"}[w.pick({0, 1, 2})], a, b);
}

void bench::layers(Writer &w, int64_t ops) {
  writeGraph(w, ops, [&](StringRef input) {
    std::string value = w.value(
        "linalg.matmul ins({0}, %w : !t, !t) outs({1} : !t) -> !t", input,
        w.value("linalg.fill ins(%zero : f16) outs(%empty : !t) -> !t"));
    for (int left = w.pick({1, 2, 4}); left > 0; --left)
      value = combine(w, value, w.pick({0, 1}) ? input : "%w");
    return value;
  });
}

void bench::elementwise(Writer &w, int64_t ops) {
  writeGraph(w, ops, [&](StringRef input) {
    return combine(w, input, w.pick({0, 1}) ? "%x" : "%w");
  });
}

/// Pairs of copies through one shared tile.
void bench::copies(Writer &w, int64_t ops) {
  openModule(w);
  w.op("func.func @copies(%from: memref<1048576x32xf32>, %to: "
       "memref<1048576x32xf32>) {{");
  w.op("%c1 = arith.constant 1 : index");
  w.op("%c128 = arith.constant 128 : index");
  w.op("gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) "
       "threads(%tx, %ty, %tz) in (%nx = %c128, %ny = %c1, %nz = %c1) "
       "workgroup(%tile: memref<32x32xf32, 3>) {{");
  for (int64_t row = 0; w.count < ops; row += 32) {
    std::string type = llvm::formatv(
        "memref<32x32xf32, strided<[32, 1], offset: {0}>>", row * 32);
    auto cut = [&](StringRef whole) {
      return w.value("memref.subview {0}[{1}, 0] [32, 32] [1, 1] : "
                     "memref<1048576x32xf32> to {2}",
                     whole, row, type);
    };
    w.op("memref.copy {0}, %tile : {1} to memref<32x32xf32, 3>", cut("%from"),
         type);
    w.op("memref.copy %tile, {0} : memref<32x32xf32, 3> to {1}", cut("%to"),
         type);
  }
  w.op("gpu.terminator }");
  w.op("return }");
}

/// One loop that sums neighbours.
void bench::stencil(Writer &w, int64_t ops) {
  openModule(w);
  w.op("func.func @stencil(%from: memref<?xf32>, %to: memref<4096xf32>) {{");
  w.op("scf.forall (%i) in (4096) {{");
  std::string sum = w.value("arith.constant 0.0 : f32");
  for (int64_t distance = 0; w.count < ops; ++distance) {
    std::string place =
        w.value("arith.addi %i, {0} : index",
                w.value("arith.constant {0} : index", distance));
    sum = w.value("arith.addf {0}, {1} : f32", sum,
                  w.value("memref.load %from[{0}] : memref<?xf32>", place));
  }
  w.op("memref.store {0}, %to[%i] : memref<4096xf32> }", sum);
  w.op("return }");
}
