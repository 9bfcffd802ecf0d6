//===- Divisibility.h - What an integer is a multiple of ------------------===//

#ifndef LANEFLOW_DATAFLOW_DIVISIBILITY_H
#define LANEFLOW_DATAFLOW_DIVISIBILITY_H

#include "laneflow/Dataflow/FlowGraph.h"

namespace mlir::laneflow {

/// Proves alignment: finds powers of two that divide integer values, through
/// arithmetic, induction variables and the junctions of a graph.
class Divisibility {
public:
  Divisibility() = default;
  explicit Divisibility(const FlowGraph &graph) : graph(&graph) {}

  /// Whether `value` is always a multiple of `powerOfTwo`.
  bool divides(int64_t powerOfTwo, OpFoldResult value);

private:
  /// The trailing zero bits that `value` always has.
  int countZeros(OpFoldResult value, int depth);
  int countZeros(AffineExpr expr, AffineMap map, ValueRange operands,
                 int depth);

  const FlowGraph *graph = nullptr;
  DenseMap<Value, int> known;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_DIVISIBILITY_H
