//===- Target.h - What a vendor's chips add to layout assignment ----------===//

#ifndef LANEFLOW_TILELAYOUT_TARGET_H
#define LANEFLOW_TILELAYOUT_TARGET_H

#include "laneflow/TileLayout/Distributions.h"
#include "laneflow/TileLayout/Notation.h"

namespace mlir::laneflow::tile {

/// The rest of a target is the layout rules of its anchors. This class itself
/// serves any chip, without knowing its instructions.
class Target {
public:
  virtual ~Target() = default;

  virtual const Notation &getNotation() const;

  /// The layouts that suit row-major memory: lanes side by side along the last
  /// dimension. Subgroups do not split the dimensions in `whole`.
  SmallVector<Layout> getNaturalLayouts(MLIRContext *context,
                                        ArrayRef<int64_t> shape,
                                        int elementBits,
                                        const Workgroup &workgroup,
                                        ArrayRef<int64_t> whole = {},
                                        size_t limit = kMaxCuts) const;

  /// The penalty for holding a tile that crowds the register file.
  virtual Cost getPressureCost(Layout layout, int elementBits,
                               const Workgroup &workgroup) const {
    return 0;
  }

  /// Whether the op's tile comes from or goes to shared memory.
  virtual bool accessesSharedMemory(Operation *op) const;

protected:
  /// Gives the lanes of a natural layout to dimensions that are still whole.
  virtual void placeLanes(MutableArrayRef<Dim> dims, int elementBits,
                          const Workgroup &workgroup) const;
};

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_TARGET_H
