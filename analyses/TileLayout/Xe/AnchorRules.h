//===- AnchorRules.h - Layout rules of the XeGPU dialect ------------------===//

#ifndef LANEFLOW_ANALYSES_TILELAYOUT_XE_ANCHORRULES_H
#define LANEFLOW_ANALYSES_TILELAYOUT_XE_ANCHORRULES_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::laneflow::xe {
void registerAnchorRules(DialectRegistry &registry);
} // namespace mlir::laneflow::xe

#endif // LANEFLOW_ANALYSES_TILELAYOUT_XE_ANCHORRULES_H
