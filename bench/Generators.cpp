//===- Generators.cpp - Seeded modules of any size ------------------------===//

#include "Generators.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <random>

using namespace mlir;
using namespace mlir::laneflow::bench;

/// Writes one op per line, and counts them.
class mlir::laneflow::bench::Writer {
public:
  explicit Writer(uint64_t seed) : random(seed) {}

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

  std::string text;
  llvm::raw_string_ostream os{text};
  int64_t count = 0;

private:
  std::mt19937_64 random;
};

namespace {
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
} // namespace

static void openModule(Writer &w) {
  w.op("gpu.module @kernels [#xevm.target<chip = \"pvc\">] {{");
}

static void openKernel(Writer &w, int subgroups, StringRef input = "f32") {
  w.op("gpu.func @k{0}(%A: memref<4096x4096x{1}>, %B: memref<4096x4096x{1}>, "
       "%C: memref<4096x4096xf32>, "
       "%m: index, %n: index, %end: index) kernel attributes "
       "{{known_block_size = array<i32: {2}, 1, 1>} {{",
       w.count, input, subgroups * 16);
  w.op("%c0 = arith.constant 0 : index");
  w.op("%c32 = arith.constant 32 : index");
}

static void closeKernel(Writer &w) { w.op("gpu.return }"); }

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

static std::string softmax(Writer &w, std::string tile, int rows, int columns) {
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

static void gemms(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;)
    writeGemm(w);
}

static void kernels(Writer &w, int64_t ops) {
  for (openModule(w); w.count < ops;)
    std::array{writeGemm, writeSoftmax, writeAttention}[w.pick({0, 1, 2})](w);
}

static constexpr StringLiteral kTile = "vector<32x32xf32>";

/// One kernel that stores what `body` makes of a loaded tile.
static void
writeKernel(Writer &w,
            function_ref<std::string(std::string, const Tile &)> body) {
  openKernel(w, 4);
  Tile in(w, "%A", 32, 32, "f32"), out(w, "%C", 32, 32, "f32");
  out.store(body(in.load(), out));
  closeKernel(w);
}

static void chain(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string tile, const Tile &) {
    while (w.count < ops)
      tile = w.value("arith.negf {0} : {1}", tile, kTile);
    return tile;
  });
}

static void fanOut(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string tile, const Tile &out) {
    while (w.count < ops)
      out.store(w.value("arith.negf {0} : {1}", tile, kTile));
    return tile;
  });
}

/// Every few ops, a tile is needed both as it is and transposed.
static void conflicts(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string tile, const Tile &) {
    while (w.count < ops) {
      std::string flipped =
          w.value("vector.transpose {0}, [1, 0] : {1} to {1}", tile, kTile);
      tile = w.value("math.exp {0} : {1}",
                     w.value("arith.addf {0}, {1} : {2}", tile, flipped, kTile),
                     kTile);
    }
    return tile;
  });
}

/// Towers of loops, as deep as MLIR's parser allows with room to spare.
static void nesting(Writer &w, int64_t ops) {
  int64_t depth = std::min<int64_t>(500, ops / 3);
  auto nest = [&](auto &self, const std::string &tile,
                  int64_t left) -> std::string {
    if (left == 0)
      return w.value("arith.negf {0} : {1}", tile, kTile);
    std::string carried = "%a" + std::to_string(w.count);
    std::string result = w.value("scf.for %i{0} = %c0 to %end step %c32 "
                                 "iter_args({1} = {2}) -> ({3}) {{",
                                 w.count, carried, tile, kTile);
    w.op("scf.yield {0} : {1} }", self(self, carried, left - 1), kTile);
    return result;
  };
  openModule(w);
  writeKernel(w, [&](std::string tile, const Tile &) {
    while (w.count < ops)
      tile = nest(nest, tile, depth);
    return tile;
  });
}

/// One loop in which each iter_arg takes the next one's value.
static void rotation(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](const std::string &tile, const Tile &) {
    SmallVector<std::string> inits, yields;
    for (int64_t i : llvm::seq(ops)) {
      inits.push_back(llvm::formatv(
          "%a{0} = {1}", i, w.value("arith.negf {0} : {1}", tile, kTile)));
      yields.push_back(llvm::formatv("%a{0}", (i + 1) % ops));
    }
    std::string types = llvm::join(SmallVector<StringRef>(ops, kTile), ", ");
    w.op("%r:{0} = scf.for %i = %c0 to %end step %c32 iter_args({1}) -> ({2}) "
         "{{",
         ops, llvm::join(inits, ", "), types);
    w.op("scf.yield {0} : {1} }", llvm::join(yields, ", "), types);
    return "%r#0";
  });
}

static std::string call(Writer &w, int64_t helper, StringRef tile) {
  return w.value("func.call @h{0}({1}) : ({2}) -> {2}", helper, tile, kTile);
}

/// Helpers 0 to `last`, each of which calls the one before it `calls` times.
static void writeHelpers(Writer &w, int64_t last, int calls) {
  openModule(w);
  for (int64_t helper = 0; helper <= last; ++helper) {
    w.op("func.func private @h{0}(%x: {1}) -> {1} {{", helper, kTile);
    std::string tile = w.value("arith.negf %x : {0}", kTile);
    for (int i = 0; helper > 0 && i < calls; ++i)
      tile = call(w, helper - 1, tile);
    w.op("return {0} : {1} }", tile, kTile);
  }
}

static void callChain(Writer &w, int64_t ops) {
  writeHelpers(w, ops / 4, 1);
  writeKernel(w, [&](const std::string &tile, const Tile &) {
    return call(w, ops / 4, tile);
  });
}

static void diamonds(Writer &w, int64_t ops) {
  writeHelpers(w, ops / 5, 2);
  writeKernel(w, [&](const std::string &tile, const Tile &) {
    return call(w, ops / 5, tile);
  });
}

static void callers(Writer &w, int64_t ops) {
  for (writeHelpers(w, 0, 0); w.count < ops;)
    writeKernel(w, [&](const std::string &tile, const Tile &) {
      return call(w, 0, tile);
    });
}

static void nests(Writer &w, int64_t ops) {
  for (w.op("module {{"); w.count < ops;) {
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

std::string Shape::generate(int64_t ops, uint64_t seed) const {
  Writer writer(seed);
  write(writer, ops);
  return std::move(writer.text) + "}\n";
}

static constexpr std::array<Shape, 11> kShapes = {
    {{"gemms", Shape::Tiles, gemms},
     {"kernels", Shape::Tiles, kernels},
     {"chain", Shape::Tiles, chain},
     {"fan-out", Shape::Tiles, fanOut},
     {"nesting", Shape::Tiles, nesting},
     {"rotation", Shape::Tiles, rotation},
     {"call-chain", Shape::Tiles, callChain},
     {"callers", Shape::Tiles, callers},
     {"diamonds", Shape::Tiles, diamonds},
     {"conflicts", Shape::Tiles, conflicts},
     {"nests", Shape::Loops, nests}}};

ArrayRef<Shape> laneflow::bench::getShapes() { return kShapes; }

const Shape *laneflow::bench::findShape(StringRef name) {
  const auto *shape = llvm::find_if(
      kShapes, [&](const Shape &each) { return each.name == name; });
  return shape == kShapes.end() ? nullptr : shape;
}
