//===- Released.h - The names of version 0.1 ------------------------------===//
//
// Namespace `xe` sees all of `tile`. These are the functions that have since
// gained a parameter for the target.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_XELAYOUT_RELEASED_H
#define LANEFLOW_XELAYOUT_RELEASED_H

#include "laneflow/TileLayout/Conversion.h"
#include "laneflow/TileLayout/Distributions.h"
#include "laneflow/TileLayout/LayoutAnalysis.h"
#include "laneflow/TileLayout/Passes.h"
#include "laneflow/TileLayout/Space.h"
#include "laneflow/TileLayout/Xe/Annotations.h"
#include "laneflow/TileLayout/Xe/BlockAccess.h"
#include "laneflow/TileLayout/Xe/Target.h"

namespace mlir::laneflow {

inline void registerXeLayoutPasses() { registerTileLayoutPasses(); }

namespace tile::cost {
inline constexpr Cost kDpas = kProduct;
} // namespace tile::cost

namespace xe {
using tile::getConversionCost;
using tile::getNaturalLayouts;
using tile::spreadLanes;
using tile::surveyWrittenLayouts;

inline Cost getConversionCost(Layout from, Layout to) {
  return tile::getConversionCost(from, to, kSubgroupSize);
}

inline SmallVector<Layout> getNaturalLayouts(MLIRContext *context,
                                             ArrayRef<int64_t> shape,
                                             int elementBits, int subgroups,
                                             ArrayRef<int64_t> whole = {}) {
  return getTarget().getNaturalLayouts(context, shape, elementBits,
                                       {lookupChip("pvc"), subgroups}, whole);
}

inline void spreadLanes(MutableArrayRef<Dim> dims, bool withinInst) {
  tile::spreadLanes(dims, withinInst, kSubgroupSize);
}

inline std::pair<Fields, int64_t> surveyWrittenLayouts(const FlowGraph &graph) {
  return tile::surveyWrittenLayouts(graph, getTarget().getNotation());
}

inline SmallVector<LayoutAttr, 1> getWrittenLayouts(const Junction &junction) {
  return llvm::map_to_vector<1>(getTarget().getNotation().getWritten(junction),
                                llvm::CastTo<LayoutAttr>);
}

class LayoutReader {
public:
  explicit LayoutReader(const FlowGraph &graph)
      : layouts(graph, getTarget().getNotation()) {}

  LayoutAttr get(Value tile) const { return narrow(layouts.get(tile)); }
  LayoutAttr get(const Junction &junction) const {
    return narrow(layouts.get(junction));
  }
  LayoutAttr get(Operation *op, const Port &port) const {
    return narrow(layouts.get(op, port));
  }

private:
  static LayoutAttr narrow(Attribute attr) {
    return cast_if_present<LayoutAttr>(attr);
  }

  WrittenLayouts layouts;
};
} // namespace xe

} // namespace mlir::laneflow

#endif // LANEFLOW_XELAYOUT_RELEASED_H
