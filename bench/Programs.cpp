//===- Programs.cpp - Many kernels that differ from each other ------------===//

#include "Writer.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::bench;

static void writeGemm(Writer &w) {
  int m = w.pick({32, 64, 128, 256}), n = w.pick({32, 64, 128, 256}),
      k = w.pick({16, 32, 64});
  StringRef input = w.pick({0, 1}) ? "f16" : "bf16";
  openKernel(w,
             std::min(w.pick({4, 8, 16, 32}) * std::max(1, m * n / 16384), 64),
             input);
  std::string row = w.value("arith.muli %m, %c32 : index"),
              column = w.value("arith.muli %n, %c32 : index");
  Tile a(w, "%A", m, k, input), b(w, "%B", k, n, input),
      c(w, "%C", m, n, "f32");
  std::string init = w.pick({0, 1})
                         ? c.load()
                         : w.value("arith.constant dense<0.0> : {0}", c.type);
  std::string sum = w.value(
      "scf.for %k = %c0 to %end step %c32 iter_args(%acc = {0}) -> ({1}) {{",
      init, c.type);
  if (w.pick({0, 1})) {
    w.op("%next = arith.addi %k, %c32 : index");
    w.op("xegpu.prefetch_nd {0}[{1}, %next] : !xegpu.tensor_desc<{2}>",
         a.descriptor, row, a.shape);
  }
  std::string lhs = a.load(row + ", %k"), rhs = b.load("%k, " + column);
  w.op("scf.yield {0} : {1} }",
       w.value("xegpu.dpas {0}, {1}, %acc : {2}, {3}, {4} -> {4}", lhs, rhs,
               a.type, b.type, c.type),
       c.type);
  for (int steps = w.pick({0, 1, 2}); steps > 0; --steps)
    sum = w.value("arith.{0} {1}, {1} : {2}", w.pick({0, 1}) ? "addf" : "mulf",
                  sum, c.type);
  c.store(sum);
  closeKernel(w);
}

/// Each row of `tile` reduced, and spread over the row again.
static std::string reduceRows(Writer &w, StringRef kind, StringRef tile,
                              int rows, int columns) {
  std::string zero =
      w.value("arith.constant dense<0.0> : vector<{0}xf32>", rows);
  std::string sums = w.value("vector.multi_reduction <{0}>, {1}, {2} [1] : "
                             "vector<{3}x{4}xf32> to vector<{3}xf32>",
                             kind, tile, zero, rows, columns);
  sums = w.value("vector.shape_cast {0} : vector<{1}xf32> to vector<{1}x1xf32>",
                 sums, rows);
  return w.value(
      "vector.broadcast {0} : vector<{1}x1xf32> to vector<{1}x{2}xf32>", sums,
      rows, columns);
}

std::string bench::softmax(Writer &w, std::string tile, int rows, int columns) {
  std::string type = llvm::formatv("vector<{0}x{1}xf32>", rows, columns);
  tile = w.value("arith.subf {0}, {1} : {2}", tile,
                 reduceRows(w, "maximumf", tile, rows, columns), type);
  tile = w.value("math.exp {0} : {1}", tile, type);
  return w.value("arith.divf {0}, {1} : {2}", tile,
                 reduceRows(w, "add", tile, rows, columns), type);
}

static void writeSoftmax(Writer &w) {
  int rows = w.pick({16, 32, 64}), columns = w.pick({32, 64, 128});
  openKernel(w, w.pick({2, 4, 8}));
  std::string x = Tile(w, "%A", rows, columns, "f32").load();
  Tile(w, "%C", rows, columns, "f32").store(softmax(w, x, rows, columns));
  closeKernel(w);
}

static void writeAttention(Writer &w) {
  int queries = w.pick({32, 64, 128}), keys = w.pick({16, 32}),
      depth = w.pick({32, 64});
  openKernel(w, w.pick({2, 4, 8}), "f16");
  Tile q(w, "%A", queries, depth, "f16"), kv(w, "%B", keys, depth, "f16"),
      o(w, "%C", queries, depth, "f32");
  std::string query = q.load(),
              zero = w.value("arith.constant dense<0.0> : {0}", o.type);
  std::string scores = llvm::formatv("vector<{0}x{1}x", queries, keys);
  std::string sum = w.value(
      "scf.for %k = %c0 to %end step %c32 iter_args(%acc = {0}) -> ({1}) {{",
      zero, o.type);
  std::string key =
      w.value("vector.transpose {0}, [1, 0] : {1} to vector<{2}x{3}xf16>",
              kv.load("%k, %c0"), kv.type, depth, keys);
  std::string p =
      w.value("xegpu.dpas {0}, {1} : {2}, vector<{3}x{4}xf16> -> {5}f32>",
              query, key, q.type, depth, keys, scores);
  p = w.value("arith.truncf {0} : {1}f32> to {1}f16>",
              softmax(w, p, queries, keys), scores);
  p = w.value("xegpu.dpas {0}, {1}, %acc : {2}f16>, {3}, {4} -> {4}", p,
              kv.load("%k, %c32"), scores, kv.type, o.type);
  w.op("scf.yield {0} : {1} }", p, o.type);
  o.store(sum);
  closeKernel(w);
}

void bench::gemms(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;)
    writeGemm(w);
}

void bench::kernels(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;)
    std::array{writeGemm, writeSoftmax, writeAttention}[w.pick({0, 1, 2})](w);
}

void bench::nests(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;) {
    int rows = w.pick({24, 100, 512}), columns = w.pick({48, 256, 1000});
    w.op("func.func @f{0}(%a: memref<1024x1024xf32>, %o: "
         "memref<1024x1024xf32>) {{",
         w.count);
    for (int number : {0, 1, rows, columns})
      w.op("%c{0} = arith.constant {0} : index", number);
    w.op("scf.parallel (%i, %j) = (%c0, %c0) to (%c{0}, %c{1}) step (%c1, %c1) "
         "{{",
         rows, columns);
    const char *order = w.pick({0, 0, 1}) ? "{1}, {0}" : "{0}, {1}";
    std::string sum = w.value("arith.constant 0.0 : f32"), column = "%j";
    for (int loads = w.pick({1, 2, 5}); loads > 0; --loads) {
      std::string x = w.value("memref.load %a[{0}] : memref<1024x1024xf32>",
                              llvm::formatv(order, "%i", column).str());
      sum = w.value("arith.addf {0}, {1} : f32", sum, x);
      column = w.value("arith.addi {0}, %c1 : index", column);
    }
    w.op("memref.store {0}, %o[%i, %j] : memref<1024x1024xf32>", sum);
    w.op("scf.reduce }");
    w.op("return }");
  }
}
