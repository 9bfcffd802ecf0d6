//===- Rewrites.h - Better forms of a formula -----------------------------===//

#ifndef LANEFLOW_LIB_LOWERING_LINALG_REWRITES_H
#define LANEFLOW_LIB_LOWERING_LINALG_REWRITES_H

#include "Schedule.h"

namespace mlir::laneflow::fusion {

/// Makes one axis of two that run through memory as one. A convolution whose
/// innermost reduced axis is short gets one axis for all that is reduced and
/// one for all pixels, and gathers its input.
Terms mergeAxes(Formula &f, Terms effects);

/// Lets sums over `exp(x - max(x))` along looped axes run in the loop of the
/// maximum, which changes how they round.
Terms useRunningMaxima(Formula &f, ArrayRef<const Term *> effects,
                       AxisSet looped);

struct Stage {
  Terms effects;
  Schedule schedule;
};

/// A kernel in which `schedule.parts` blocks share each of the first looped
/// reductions, and write their results to what `allocate` gives. In `effects`,
/// reductions of those parts take their places.
Stage splitReductions(Formula &f, Terms &effects, const Schedule &schedule,
                      function_ref<Value(MemRefType)> allocate);

} // namespace mlir::laneflow::fusion

#endif // LANEFLOW_LIB_LOWERING_LINALG_REWRITES_H
