//===- Reads.h - Which elements an op reads -------------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_READS_H
#define LANEFLOW_LIB_LOWERING_LINALG_READS_H

#include "Axes.h"
#include "Sizes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::laneflow::fusion {

/// A kernel reads through at most so many views, whose descriptors must fit the
/// parameters that a device takes.
inline constexpr unsigned kMaxOperands = 20;

enum class Role : uint8_t {
  /// It stays as it is.
  Unfused,
  /// It computes nothing: a reshape, slice, pad, concat, fill or transpose.
  View,
  Pointwise,
  Reduction,
  Product
};

/// Whether kernels can hold it, or tiles of it, and it has elements.
bool isTileable(Type type);

/// Why a linalg op, on tensors or memrefs, cannot be tiled; empty if it can.
std::string findObstacle(linalg::LinalgOp op);

/// Ops on memrefs are `Unfused`.
Role getRole(Operation *op);

/// Whether no element of it needs memory: it is empty, or a constant splat.
bool isUniform(Value tensor);

/// Whether a fusible op reads elements of this operand.
bool isRead(OpOperand &operand);

/// The static sizes of an op's space: the loops of a linalg op, where the
/// reduced ones count as 1, or else the dimensions of the result.
SmallVector<int64_t> getSpace(Operation *op);
Index getLoopSize(linalg::LinalgOp op, unsigned loop, Sizes &sizes);

/// From an element of a result to the point of the space, and back.
Element toPoint(OpResult result, const Element &element);
Element toElement(OpResult result, const Element &point);

struct Read {
  OpOperand *operand;
  Element element;
  /// A view takes its first read for which each index is below its size, and
  /// not negative. If there is none, it takes its padding.
  SmallVector<std::pair<AffineExpr, Index>, 2> guards;
};

/// What a fusible op reads of its tensors at one point.
SmallVector<Read, 2> getReads(Operation *op, const Element &point, Axes &axes,
                              Sizes &sizes);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_READS_H
