//===- Flows.cpp - Extreme flows of tiles, indices or buffers -------------===//

#include "Writer.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::bench;

using Sink = function_ref<void(StringRef)>;

static StringRef getFlowType(const Writer &w) {
  constexpr std::array kTypes = {"vector<32x32xf32>", "index",
                                 "memref<32x32xf32, 3>"};
  return kTypes[w.kind];
}

/// An op that demands flow through.
static std::string step(Writer &w, StringRef value) {
  constexpr std::array kOps = {"arith.negf {0} : {1}",
                               "affine.apply affine_map<(i) -> (i + 1)>({0})",
                               "memref.assume_alignment {0}, 16 : {1}"};
  return w.value(kOps[w.kind], value, getFlowType(w));
}

/// One kernel, in which an op makes a demand of what `body` makes of a value.
static void writeKernel(Writer &w,
                        function_ref<std::string(std::string, Sink)> body) {
  auto fill = [&](const std::string &source, Sink sink) {
    sink(body(source, sink));
  };
  if (w.kind == Shape::Tiles) {
    openKernel(w, 4);
    Tile in(w, "%A", 32, 32, "f32"), out(w, "%C", 32, 32, "f32");
    fill(in.load(), [&](StringRef tile) { out.store(tile); });
    return closeKernel(w);
  }
  w.op(w.kind == Shape::Loops
           ? "func.func @k{0}(%A: memref<?xf32>, %f: f32, %end: index) {{"
           : "gpu.func @k{0}(%A: memref<32x32xf32>, %end: index) kernel {{",
       w.count);
  w.op("%c0 = arith.constant 0 : index");
  w.op("%c32 = arith.constant 32 : index");
  if (w.kind == Shape::Loops) {
    w.op("scf.parallel (%t) = (%c0) to (%end) step (%c32) {{");
    fill("%t", [&](StringRef index) {
      w.op("memref.store %f, %A[{0}] : memref<?xf32>", index);
    });
    w.op("scf.reduce }");
    return w.op("return }");
  }
  w.op("%t = gpu.thread_id x");
  std::string buffer = w.value("memref.alloc() : {0}", getFlowType(w));
  w.op("memref.copy %A, {0} : memref<32x32xf32> to {1}", buffer,
       getFlowType(w));
  fill(buffer, [&](StringRef view) {
    w.value("memref.load {0}[%t, %c0] : {1}", view, getFlowType(w));
  });
  closeKernel(w);
}

void bench::chain(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string value, Sink) {
    while (w.count < ops)
      value = step(w, value);
    return value;
  });
}

void bench::fanOut(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string value, Sink sink) {
    while (w.count < ops)
      sink(step(w, value));
    return value;
  });
}

/// Every few ops, a tile is needed both as it is and transposed.
void bench::conflicts(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](std::string value, Sink) {
    while (w.count < ops) {
      std::string flipped = w.value("vector.transpose {0}, [1, 0] : {1} to {1}",
                                    value, getFlowType(w));
      value = w.value(
          "math.exp {0} : {1}",
          w.value("arith.addf {0}, {1} : {2}", value, flipped, getFlowType(w)),
          getFlowType(w));
    }
    return value;
  });
}

/// Towers of loops, as deep as MLIR's parser allows with room to spare.
void bench::nesting(Writer &w, int64_t ops) {
  int64_t depth = std::min<int64_t>(500, ops / 3);
  auto nest = [&](auto &self, const std::string &value,
                  int64_t left) -> std::string {
    if (left == 0)
      return step(w, value);
    std::string carried = "%a" + std::to_string(w.count);
    std::string result = w.value("scf.for %i{0} = %c0 to %end step %c32 "
                                 "iter_args({1} = {2}) -> ({3}) {{",
                                 w.count, carried, value, getFlowType(w));
    w.op("scf.yield {0} : {1} }", self(self, carried, left - 1),
         getFlowType(w));
    return result;
  };
  openModule(w);
  writeKernel(w, [&](std::string value, Sink) {
    while (w.count < ops)
      value = nest(nest, value, depth);
    return value;
  });
}

/// One loop in which each iter_arg takes the next one's value.
void bench::rotation(Writer &w, int64_t ops) {
  openModule(w);
  writeKernel(w, [&](const std::string &value, Sink) {
    SmallVector<std::string> inits, yields;
    for (int64_t i : llvm::seq(ops)) {
      inits.push_back(llvm::formatv("%a{0} = {1}", i, step(w, value)));
      yields.push_back(llvm::formatv("%a{0}", (i + 1) % ops));
    }
    std::string types =
        llvm::join(SmallVector<StringRef>(ops, getFlowType(w)), ", ");
    w.op("%r:{0} = scf.for %i = %c0 to %end step %c32 iter_args({1}) -> ({2}) "
         "{{",
         ops, llvm::join(inits, ", "), types);
    w.op("scf.yield {0} : {1} }", llvm::join(yields, ", "), types);
    return "%r#0";
  });
}

static std::string call(Writer &w, int64_t helper, StringRef value) {
  return w.value("func.call @h{0}({1}) : ({2}) -> {2}", helper, value,
                 getFlowType(w));
}

/// Helpers 0 to `last`, each of which calls the one before it `calls` times.
static void writeHelpers(Writer &w, int64_t last, int calls) {
  openModule(w);
  for (int64_t helper = 0; helper <= last; ++helper) {
    w.op("func.func private @h{0}(%x: {1}) -> {1} {{", helper, getFlowType(w));
    std::string value = step(w, "%x");
    for (int i = 0; helper > 0 && i < calls; ++i)
      value = call(w, helper - 1, value);
    w.op("return {0} : {1} }", value, getFlowType(w));
  }
}

void bench::callChain(Writer &w, int64_t ops) {
  writeHelpers(w, ops / 4, 1);
  writeKernel(w, [&](const std::string &value, Sink) {
    return call(w, ops / 4, value);
  });
}

void bench::diamonds(Writer &w, int64_t ops) {
  writeHelpers(w, ops / 5, 2);
  writeKernel(w, [&](const std::string &value, Sink) {
    return call(w, ops / 5, value);
  });
}

void bench::callers(Writer &w, int64_t ops) {
  for (writeHelpers(w, 0, 0); w.count < ops;)
    writeKernel(
        w, [&](const std::string &value, Sink) { return call(w, 0, value); });
}
