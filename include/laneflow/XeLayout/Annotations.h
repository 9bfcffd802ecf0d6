//===- Annotations.h - Where layouts stand in the IR ----------------------===//
//
// Upstream's passes read a layout from three places: a descriptor's type, an
// anchor's own attribute (`layout`, `layout_a` and so on), and
// `layout_result_N` on any other op. A block argument has the layout of its
// junction. Upstream has no place for a vector in a function's signature, so
// that gets an argument or result attribute, `laneflow.layout`.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_XELAYOUT_ANNOTATIONS_H
#define LANEFLOW_XELAYOUT_ANNOTATIONS_H

#include "laneflow/XeLayout/Notation.h"
#include "laneflow/XeLayout/Rule.h"

namespace mlir::laneflow::xe {

inline constexpr StringLiteral kSignatureLayoutName = "laneflow.layout";

/// The attribute of `op` that holds the layout of a port; empty if it has none.
/// That of an operand is in general the attribute of its producer.
StringRef getLayoutName(Operation *op, const Port &port);

/// The name `layout_result_N`.
StringRef getResultLayoutName(OpResult result);

/// What `op` itself says of a port, in an attribute or in a descriptor's type.
LayoutAttr getWrittenLayout(Operation *op, const Port &port);

/// What the values and the signature of a junction say of it.
SmallVector<LayoutAttr, 1> getWrittenLayouts(const Junction &junction);

/// The descriptor type with `layout`. A slice does not parse inside a type, so
/// with one, or with any layout that the type rejects, it gets none. Such a
/// descriptor is annotated like a vector.
xegpu::TensorDescType withLayout(xegpu::TensorDescType type, LayoutAttr layout);

/// Finds the layout of any tile in annotated IR.
class LayoutReader {
public:
  explicit LayoutReader(const FlowGraph &graph);

  /// Null if nothing states it.
  LayoutAttr get(Value tile) const;
  LayoutAttr get(const Junction &junction) const {
    return junctions[graph.getNumber(junction)];
  }
  /// What the op says of the port, or else what the tile's producer says.
  LayoutAttr get(Operation *op, const Port &port) const;

private:
  const FlowGraph &graph;
  SmallVector<LayoutAttr> junctions;
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_XELAYOUT_ANNOTATIONS_H
