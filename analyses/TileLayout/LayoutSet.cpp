//===- LayoutSet.cpp - Lists and sets of layouts, in one word -------------===//

#include "laneflow/TileLayout/LayoutSet.h"

using namespace mlir;
using namespace mlir::laneflow::tile;

LayoutList::LayoutList(ArrayRef<Layout> layouts) {
  if (!layouts.empty())
    list = ArrayAttr::get(layouts.front().getContext(),
                          ArrayRef<Attribute>(layouts.data(), layouts.size()));
}

LayoutSet LayoutSet::of(ArrayRef<Layout> layouts) {
  SmallVector<Layout, 16> sorted(layouts);
  llvm::sort(sorted);
  sorted.erase(llvm::unique(sorted), sorted.end());
  LayoutSet set;
  set.top = sorted.size() > kBudget;
  if (!set.top)
    set.members = LayoutList(sorted);
  return set;
}

/// Both are in the same order.
static bool includes(ArrayRef<Layout> all, ArrayRef<Layout> some) {
  for (Layout layout : all)
    if (!some.empty() && some.front() == layout)
      some = some.drop_front();
  return some.empty();
}

ChangeResult LayoutSet::unite(const LayoutSet &other) {
  if (!other.top && includes(getLayouts(), other.getLayouts()))
    return ChangeResult::NoChange;
  if (other.top || includes(other.getLayouts(), getLayouts()))
    *this = other;
  else
    *this = of(llvm::to_vector<16>(
        llvm::concat<const Layout>(getLayouts(), other.getLayouts())));
  return ChangeResult::Change;
}

void LayoutSet::print(raw_ostream &os) const {
  os << (top ? "{any" : "{");
  llvm::interleave(
      getLayouts(), os, [&](Layout layout) { layout.describe(os); }, " | ");
  os << "}";
}
