//===- Agreement.h - Checks of written layouts ----------------------------===//
//
// Assignment uses these to say why a user's layouts are impossible, and
// verification to check a whole module.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_ANALYSES_XELAYOUT_AGREEMENT_H
#define LANEFLOW_ANALYSES_XELAYOUT_AGREEMENT_H

#include "laneflow/XeLayout/Annotations.h"

namespace mlir::laneflow::xe {

/// Reports at `op` if `attr` does not cover the tile with the threads at hand.
LogicalResult checkFit(Operation *op, Type tile, LayoutAttr attr,
                       const Workgroup &workgroup);

/// Reports unless the op's rule has a configuration that agrees with `attrs`,
/// which has an entry, possibly null, for each port.
LogicalResult checkPorts(Operation *op, ArrayRef<Port> ports,
                         ArrayRef<LayoutAttr> attrs,
                         const Workgroup &workgroup);

/// Reports at `op` unless two attributes agree in the fields that both have.
LogicalResult checkEdge(Operation *op, Type tile, LayoutAttr produced,
                        LayoutAttr wanted);

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_ANALYSES_XELAYOUT_AGREEMENT_H
