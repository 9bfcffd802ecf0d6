//===- Reasons.h - Why a kernel has its ops and its tiles -----------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_REASONS_H
#define LANEFLOW_LIB_LOWERING_LINALG_REASONS_H

#include "Schedule.h"
#include "laneflow/Rewrite/Inference.h"

namespace mlir::laneflow::fusion {

/// Without a schedule, `ending` is why the ops are not tiled.
Finding explainKernel(StringRef function, ArrayRef<Operation *> ops,
                      StringRef kernel, const Schedule *schedule,
                      const Twine &ending);

/// `runnersUp` has the choices after that of `wishes`.
void explainTiles(Finding &finding, const Schedule &schedule,
                  ArrayRef<Schedule> runnersUp, const TileWishes &wishes);

/// Adds what these ops would cost apart.
void explainSavings(Finding &finding, ArrayRef<Operation *> ops);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_REASONS_H
