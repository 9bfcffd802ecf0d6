//===- Expansion.h - Rebuilds bands as mapped loops -----------------------===//

#ifndef LANEFLOW_ANALYSES_LOOPMAPPING_EXPANSION_H
#define LANEFLOW_ANALYSES_LOOPMAPPING_EXPANSION_H

#include "Geometry.h"
#include "laneflow/Rewrite/IndexBuilder.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::laneflow::loops {

/// Replaces a band by a single loop of one dimension on `processor`, which runs
/// through the band's dimensions in `order`, fastest first.
scf::ParallelOp fuseBand(RewriterBase &rewriter, const Band &band,
                         const Axis &order, Processor processor);

/// Replaces a band without reductions by a loop over blocks around a loop over
/// threads, with a guard for the tail.
void expandFlat(RewriterBase &rewriter, const Band &band,
                const Geometry &geometry, const Chip &chip);

/// What the two share: a band's iteration space, and copies of its body.
class BandExpander {
public:
  /// Computes the bounds in front of the band.
  explicit BandExpander(const Band &band);

  Index getTrips(const Axis &axis);
  /// Maps the induction variables of `axis` to their values at `position`.
  void bind(const Axis &axis, Index position, IRMapping &mapping);
  /// Copies the pure ops inside the band that compute `value`.
  Value recompute(Value value, IRMapping &mapping);
  /// Builds a mapped loop from zero, with `body` at its insertion point.
  scf::ParallelOp buildLoop(ArrayRef<Index> trips,
                            ArrayRef<Processor> processors, ValueRange inits,
                            function_ref<void(ValueRange)> body);

  const Band &band;
  IndexBuilder b;

private:
  struct Range {
    Index lower, step, trips;
  };
  SmallVector<Range, 4> ranges;
};

} // namespace mlir::laneflow::loops

#endif // LANEFLOW_ANALYSES_LOOPMAPPING_EXPANSION_H
