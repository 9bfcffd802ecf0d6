//===- Generators.cpp - Seeded modules of any size ------------------------===//

#include "Writer.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::bench;

std::string Shape::generate(int64_t ops, uint64_t seed) const {
  Writer writer(kind, seed);
  write(writer, ops);
  return std::move(writer.text) + "}\n";
}

static std::vector<Shape> listShapes() {
  std::vector<Shape> shapes = {{"gemms", Shape::Tiles, gemms},
                               {"kernels", Shape::Tiles, kernels},
                               {"conflicts", Shape::Tiles, conflicts},
                               {"nests", Shape::Loops, nests}};
  for (auto [prefix, kind] : {std::pair("", Shape::Tiles),
                              {"index-", Shape::Loops},
                              {"buffer-", Shape::Buffers}})
    for (auto [name, write] : {std::pair("chain", &chain),
                               {"fan-out", fanOut},
                               {"nesting", nesting},
                               {"rotation", rotation},
                               {"call-chain", callChain},
                               {"callers", callers},
                               {"diamonds", diamonds}})
      shapes.push_back({std::string(prefix) + name, kind, write});
  shapes.insert(shapes.end(), {{"tiles", Shape::Neutral, tiles},
                               {"layers", Shape::Graphs, layers},
                               {"elementwise", Shape::Graphs, elementwise},
                               {"copies", Shape::Written, copies},
                               {"stencil", Shape::Written, stencil}});
  return shapes;
}

ArrayRef<Shape> bench::getAllShapes() {
  static const std::vector<Shape> shapes = listShapes();
  return shapes;
}

ArrayRef<Shape> bench::getShapes() {
  return getAllShapes().take_while(
      [](const Shape &shape) { return shape.kind <= Shape::Buffers; });
}

const Shape *bench::findShape(StringRef name) {
  const auto *shape = llvm::find_if(
      getAllShapes(), [&](const Shape &each) { return each.name == name; });
  return shape == getAllShapes().end() ? nullptr : shape;
}
