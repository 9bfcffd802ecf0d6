//===- Forms.h - What kind of code an XeGPU op stands in ------------------===//

#ifndef LANEFLOW_ANALYSES_TILELAYOUT_XE_FORMS_H
#define LANEFLOW_ANALYSES_TILELAYOUT_XE_FORMS_H

#include "laneflow/TileLayout/Rule.h"

namespace mlir::laneflow::xe {

/// XeGPU ops have forms for whole tiles, and forms for a lane's part.
tile::Claim getClaim(Operation *op);

tile::Repetition getRepetition(Operation *op);

/// The base of the rules of XeGPU ops.
template <typename RuleT, typename OpT>
struct XeRule : tile::LayoutRule::ExternalModel<RuleT, OpT> {
  tile::Claim getClaim(Operation *op) const { return xe::getClaim(op); }
  tile::Repetition getRepetition(Operation *op) const {
    return xe::getRepetition(op);
  }
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_ANALYSES_TILELAYOUT_XE_FORMS_H
