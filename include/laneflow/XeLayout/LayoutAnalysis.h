//===- LayoutAnalysis.h - The layouts that users can take -----------------===//
//
// Anchors offer configurations. Each asks its operands for layouts, and each
// producer's rule turns what is asked of its results into configurations of its
// own, and so on backwards. The lattice of a tile is the set of layouts asked
// of it; what the ops collect on the way is what selection chooses from.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H
#define LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H

#include "laneflow/Dataflow/BackwardAnalysis.h"
#include "laneflow/XeLayout/Workgroups.h"

namespace mlir::laneflow::xe {

/// A set of layouts under union, with an absorbing top.
class LayoutSet {
public:
  /// A set that would be larger than this becomes top.
  static constexpr size_t kBudget = 48;

  LayoutSet() = default;
  explicit LayoutSet(Layout layout) : layouts{layout} {}

  bool isTop() const { return top; }
  /// In ascending order; empty for top.
  ArrayRef<Layout> getLayouts() const { return layouts; }

  ChangeResult meet(const LayoutSet &other) {
    if (top || (!other.top && llvm::all_of(other.layouts, [&](Layout layout) {
          return llvm::is_contained(layouts, layout);
        })))
      return ChangeResult::NoChange;
    grow(other);
    return ChangeResult::Change;
  }
  void print(raw_ostream &os) const;

private:
  void grow(const LayoutSet &other);

  SmallVector<Layout, 6> layouts;
  bool top = false;
};

class LayoutAnalysis : public BackwardAnalysis<LayoutSet> {
public:
  /// Offers stop flowing forward into an op or junction with this many choices.
  static constexpr size_t kForwardBudget = 16;

  /// An op with its choices.
  struct Node {
    Operation *op;
    const Workgroup *workgroup;
    Rule rule;
    Ports ports;
    /// What the user wrote for each port; empty if nothing for any.
    SmallVector<LayoutAttr, 0> written;
    SmallVector<const Config *, 6> configs;
    Answers *answers;
    /// How many configurations are in order, and how many offers were seen.
    unsigned sorted = 0, offers = 0;
    bool seeded = false;
    /// Whether each user simply gets a copy of the op, at no cost.
    bool isFree = false;

    /// What the rule says, remembered.
    Answers::List adapt(unsigned port, Layout layout) const {
      return answers->get(port, layout, [&](Configs &found) {
        rule.adapt(*workgroup, ports, port, layout, found);
      });
    }
    Answers::List offer() const {
      return answers->get(
          0, {}, [&](Configs &found) { rule.offer(*workgroup, found); });
    }
  };

  /// A junction with its choices.
  struct Merge {
    SmallVector<LayoutAttr, 1> written;
    SmallVector<Layout, 6> layouts;
    /// How many demands and offers were seen.
    unsigned offers = 0;
  };

  LayoutAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                 const FlowGraph &graph, const Workgroups &workgroups,
                 DriverOptions options = {});

  /// Call this after the solver has run. It lets users take what their
  /// producers offer, gives defaults to tiles that nothing demands, and sends
  /// the new demands that arise back through the lattices. Afterwards every
  /// node and junction has a choice, unless a written layout allows none.
  void carryOffersForward();

  /// One per op of the graph; some have no ports.
  ArrayRef<Node> getNodes() const { return nodes; }
  const Merge &getMerge(const Junction &junction) const {
    return merges[graph.getNumber(junction)];
  }
  const Workgroups &getWorkgroups() const { return workgroups; }

private:
  void transfer(Operation *op, unsigned number) override;

  void seed(Node &node);
  void ask(Node &node, unsigned port, Layout layout);
  void accept(Node &node, ArrayRef<const Config *> configs, bool mayRetry);
  void offerDefaults(Node &node);
  void takeOffers(Node &node);
  void takeOffers(const Junction &junction);
  void accept(const Junction &junction, Layout layout);
  unsigned countOffers(unsigned number) const;
  bool isNews(unsigned &seen, unsigned count) const;
  void forEachOffer(unsigned number, function_ref<void(Layout)> take);

  const Workgroups &workgroups;
  std::vector<Node> nodes;
  std::vector<std::unique_ptr<Answers>> unshared;
  SmallVector<Merge, 2> merges;
  /// Counts the choices found, to tell when a sweep found none.
  size_t progress = 0;
  /// Whether an op has lost choices, which otherwise only grow.
  bool hasForgotten = false;
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H
