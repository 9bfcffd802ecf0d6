//===- Notation.h - How layouts stand in the IR ---------------------------===//
//
// A result has its layout in the attribute `layout_result_N` of its op, a block
// argument that of its junction, and a tile in a function's signature has the
// argument or result attribute `laneflow.layout`.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_TILELAYOUT_NOTATION_H
#define LANEFLOW_TILELAYOUT_NOTATION_H

#include "laneflow/TileLayout/Rule.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/BitmaskEnum.h"

namespace mlir::laneflow::tile {

inline constexpr StringLiteral kSignatureLayoutName = "laneflow.layout";

/// The name `layout_result_N`.
StringRef getResultLayoutName(OpResult result);

/// A set of the three groups of fields that an attribute can have.
enum Fields : uint8_t {
  kNoFields = 0,
  kSubgroupFields = 1,
  kInstFields = 2,
  kLaneFields = 4,
  kAllFields = 7,
  LLVM_MARK_AS_BITMASK_ENUM(kLaneFields)
};
LLVM_ENABLE_BITMASK_ENUMS_IN_NAMESPACE();

/// This class itself is Laneflow's own notation, in which the attribute is the
/// `Layout`. In another, an attribute may state only some fields of one.
class Notation {
public:
  virtual ~Notation() = default;

  /// The form in which a layout can be written; null if it has none.
  virtual Layout admit(Layout layout) const;

  virtual bool isLayout(Attribute attr) const { return isa<Layout>(attr); }
  virtual Fields getFields(Attribute attr) const { return kAllFields; }
  /// The subgroups that `attr` is written for.
  virtual int64_t getNumSubgroups(Attribute attr) const;
  /// Why `attr` cannot describe a tile of this shape; empty if it can.
  virtual std::string findMisfit(Attribute attr, ArrayRef<int64_t> shape) const;
  /// `base` with what `attr` states. Null on a misfit.
  virtual Layout overlay(Layout base, Attribute attr) const;
  /// The layout that `attr` describes, with nothing split where it is silent.
  Layout read(Attribute attr, ArrayRef<int64_t> shape) const {
    return overlay(Layout::getReplicated(attr.getContext(), shape), attr);
  }
  /// The attribute for a tile of this type, which keeps what was `written`.
  virtual Attribute write(Layout layout, Attribute written, Fields fields,
                          int subgroups, Type tile) const {
    return layout;
  }

  /// The attribute of `op` that holds the layout of a port; empty if it has
  /// none. That of an operand is in general the attribute of its producer.
  virtual StringRef getName(Operation *op, const Port &port) const;
  /// What `op` itself says of a port, or null.
  virtual Attribute getWritten(Operation *op, const Port &port) const;
  /// What the values and the signature of a junction say of it.
  SmallVector<Attribute, 1> getWritten(const Junction &junction) const;
  /// Whether the op must have just the instruction sizes that its rule gives.
  virtual bool fixesInstructions(Operation *op) const { return false; }

  /// For types that hold a layout. The result may have none.
  virtual Attribute getWritten(Type tile) const { return {}; }
  virtual Type withLayout(Type tile, Attribute attr) const { return tile; }

  virtual StringRef getConversionName() const;
  virtual bool canConvert(VectorType type) const { return true; }
  virtual Value convert(OpBuilder &builder, Value tile, Attribute from,
                        Attribute to) const;
};

/// Finds the layout of any tile in annotated IR.
class WrittenLayouts {
public:
  WrittenLayouts(const FlowGraph &graph, const Notation &notation);

  /// Null if nothing states it.
  Attribute get(Value tile) const;
  Attribute get(const Junction &junction) const {
    return junctions[graph.getNumber(junction)];
  }
  /// What the op says of the port, or else what the tile's producer says.
  Attribute get(Operation *op, const Port &port) const;

private:
  const FlowGraph &graph;
  const Notation &notation;
  SmallVector<Attribute> junctions;
};

/// The fields that the layouts written in a part have, and the most subgroups
/// that any of them is for (0 if none has subgroup fields).
std::pair<Fields, int64_t> surveyWrittenLayouts(const FlowGraph &graph,
                                                const Notation &notation);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_NOTATION_H
