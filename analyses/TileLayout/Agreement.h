//===- Agreement.h - Checks of written layouts ----------------------------===//
//
// Assignment uses these to say why a user's layouts are impossible, and
// verification to check a whole module.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_ANALYSES_TILELAYOUT_AGREEMENT_H
#define LANEFLOW_ANALYSES_TILELAYOUT_AGREEMENT_H

#include "laneflow/TileLayout/Target.h"

namespace mlir::laneflow::tile {

/// Reports at `op` if `attr` does not cover the tile with the threads at hand.
LogicalResult checkFit(Operation *op, Type tile, Attribute attr,
                       const Workgroup &workgroup);

/// The same for the tiles that pass through `junction`.
LogicalResult checkFit(const Junction &junction, Attribute attr,
                       const Workgroup &workgroup);

/// Reports unless the op's rule has a configuration that agrees with `attrs`,
/// which has an entry, possibly null, for each port.
LogicalResult checkPorts(Operation *op, ArrayRef<Port> ports,
                         ArrayRef<Attribute> attrs, const Workgroup &workgroup);

/// Reports at `op` unless two attributes agree in the fields that both have.
LogicalResult checkEdge(Operation *op, Type tile, Attribute produced,
                        Attribute wanted, const Notation &notation);

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_ANALYSES_TILELAYOUT_AGREEMENT_H
