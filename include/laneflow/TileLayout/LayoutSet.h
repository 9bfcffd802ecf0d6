//===- LayoutSet.h - Lists and sets of layouts, in one word ---------------===//

#ifndef LANEFLOW_TILELAYOUT_LAYOUTSET_H
#define LANEFLOW_TILELAYOUT_LAYOUTSET_H

#include "laneflow/TileLayout/Layout.h"

#include "mlir/Analysis/DataFlowFramework.h"

namespace mlir::laneflow::tile {

/// Layouts in an order. The context holds each such list once.
class LayoutList {
public:
  LayoutList() = default;
  explicit LayoutList(ArrayRef<Layout> layouts);

  ArrayRef<Layout> getLayouts() const {
    ArrayRef<Attribute> all = list ? list.getValue() : ArrayRef<Attribute>();
    return {static_cast<const Layout *>(all.data()), all.size()};
  }
  /// Equal just for equal lists.
  const void *getKey() const { return list.getAsOpaquePointer(); }

private:
  ArrayAttr list;
};

/// A set of layouts under union, with an absorbing top.
class LayoutSet {
public:
  /// A set that would be larger than this becomes top.
  static constexpr size_t kBudget = 48;

  LayoutSet() = default;
  explicit LayoutSet(Layout layout) : members(layout) {}
  /// Takes them in any order, and any number of times.
  static LayoutSet of(ArrayRef<Layout> layouts);

  bool isTop() const { return top; }
  /// In ascending order; empty for top.
  ArrayRef<Layout> getLayouts() const { return members.getLayouts(); }
  LayoutList getList() const { return members; }

  ChangeResult meet(const LayoutSet &other) {
    return top || (!other.top && members.getKey() == other.members.getKey())
               ? ChangeResult::NoChange
               : unite(other);
  }
  void print(raw_ostream &os) const;

private:
  ChangeResult unite(const LayoutSet &other);

  LayoutList members;
  bool top = false;
};

} // namespace mlir::laneflow::tile

#endif // LANEFLOW_TILELAYOUT_LAYOUTSET_H
