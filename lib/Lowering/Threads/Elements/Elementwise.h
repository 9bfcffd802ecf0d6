//===- Elementwise.h - Rewrites that treat all elements alike -------------===//

#ifndef LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTWISE_H
#define LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTWISE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::laneflow {

using Values = SmallVector<Value, 2>;

/// A scalar or vector type with another element.
Type withElement(Type type, Type element);

/// Whether the op is of the arith or the math dialect.
bool isArithmetic(Operation *op);

/// Whether an operand or result of `op` has such elements.
bool hasElement(Operation *op, function_ref<bool(Type)> matches);

/// Replaces each op under `root` for which `rewrite` gives values. What it
/// builds is not visited.
void rewriteEach(
    Operation *root,
    function_ref<Values(ImplicitLocOpBuilder &, Operation *)> rewrite);

/// Applies `scalar` to the operands, or to each element if they are vectors.
Value mapElements(ImplicitLocOpBuilder &b, ValueRange operands,
                  function_ref<Value(ValueRange)> scalar);

/// A copy of `op` that computes in the element types that `getWide` gives.
/// `convert` takes its operands there and its results back.
Values computeWider(ImplicitLocOpBuilder &b, Operation *op,
                    function_ref<Type(Type)> getWide,
                    function_ref<Value(Value, Type)> convert);

/// Replaces element types everywhere under `root`. A float constant keeps its
/// value if its carrier is a float, and any other keeps its bits.
void replaceElementTypes(Operation *root, function_ref<Type(Type)> getCarrier);

} // namespace mlir::laneflow

#endif // LANEFLOW_LIB_LOWERING_THREADS_ELEMENTS_ELEMENTWISE_H
