//===- Target.h - Intel Xe as a target of layout assignment ---------------===//

#ifndef LANEFLOW_TILELAYOUT_XE_TARGET_H
#define LANEFLOW_TILELAYOUT_XE_TARGET_H

#include "laneflow/TileLayout/Target.h"

namespace mlir::laneflow::xe {

using namespace tile;

/// Its notation is XeGPU's, which upstream's passes read.
const Target &getTarget();

/// Adds the target, and the layout rules of the XeGPU dialect.
void registerTarget(DialectRegistry &registry);

/// Whether `xegpu.convert_layout` can carry such a tile.
bool isConvertible(VectorType type);

Cost getPressureCost(Layout layout, int elementBits, int subgroups);

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_TILELAYOUT_XE_TARGET_H
