//===- Generators.h - Seeded modules of any size --------------------------===//

#ifndef LANEFLOW_BENCH_GENERATORS_H
#define LANEFLOW_BENCH_GENERATORS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <string>

namespace mlir::laneflow::bench {

class Writer;

/// A family of modules that stresses one aspect of the solver.
struct Shape {
  /// What flows in it, and so which analysis it is for. The last three are
  /// vendor-neutral tile kernels, linalg on tensors, and one long kernel that
  /// is compiled to the end.
  enum Kind : uint8_t { Tiles, Loops, Buffers, Neutral, Graphs, Written };

  std::string name;
  Kind kind;
  void (*write)(Writer &writer, int64_t ops);

  /// The text of a module of about `ops` ops.
  std::string generate(int64_t ops, uint64_t seed = 1) const;
};

/// The shapes for one analysis each.
ArrayRef<Shape> getShapes();
/// Those, and the shapes for several passes.
ArrayRef<Shape> getAllShapes();

/// Null if there is none of that name.
const Shape *findShape(StringRef name);

} // namespace mlir::laneflow::bench

#endif // LANEFLOW_BENCH_GENERATORS_H
