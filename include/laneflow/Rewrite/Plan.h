//===- Plan.h - What an analysis decided ----------------------------------===//

#ifndef LANEFLOW_REWRITE_PLAN_H
#define LANEFLOW_REWRITE_PLAN_H

#include "laneflow/Dataflow/Budget.h"
#include "laneflow/Dataflow/FlowGraph.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/JSON.h"
#include <functional>

namespace mlir::laneflow {

/// The changes that an analysis wants in one part, and why. It is filled
/// without touching the IR, and only read from then on.
struct Plan {
  struct NewAttribute {
    Operation *op;
    StringAttr name;
    Attribute value;
  };

  /// A new type for one value of a junction is one for all of them.
  struct NewType {
    Value value;
    Type type;
  };

  /// The type and annotation of a junction. If it is in a function's
  /// signature, `annotation` becomes an attribute of the argument or result.
  struct NewJunction {
    const Junction *junction;
    Type type;
    std::optional<NamedAttribute> annotation;
  };

  /// Feeds `uses` from what `build` makes, directly after `source` is defined.
  /// That is outside of every loop which does not define `source`.
  struct Conversion {
    Value source;
    SmallVector<OpOperand *, 2> uses;
    std::function<Value(OpBuilder &)> build;
  };

  /// Restructures an op; the rewriter inserts before it.
  struct Expansion {
    Operation *op;
    std::function<void(RewriterBase &)> build;
  };

  /// A decision in words. These are recorded only if someone will read them.
  struct Reason {
    /// What it is about, such as "layout", "conversion" or "nest".
    StringRef topic;
    Operation *op;
    /// Null if the decision concerns the op as a whole.
    Value value;
    std::string lattice;
    std::string decision;
    /// The grounds for the decision: as data for tools, and as sentences.
    llvm::json::Object details;
    std::vector<std::string> notes;
  };

  SmallVector<NewAttribute, 16> attributes;
  SmallVector<NewType, 8> types;
  SmallVector<NewJunction, 2> junctions;
  std::vector<Conversion> conversions;
  std::vector<Expansion> expansions;
  std::vector<Reason> reasons;
  /// Whether selection was exact, and no budget was reached on the way to it.
  bool optimal = true;
  /// The budgets that were reached: where, and in words.
  std::vector<std::pair<Location, std::string>> budgets;

  void reachBudget(Location loc, const Twine &text) {
    optimal = false;
    budgets.emplace_back(loc, text.str());
  }
};

/// Carries out a plan for the part that `graph` describes, which it outdates.
///
/// New types reach block arguments, results, calls and function types.
/// Wherever a use still needs another type, because it is the source of a
/// junction or an operand of a call to a declaration, a
/// `builtin.unrealized_conversion_cast` bridges the two, so that the IR
/// verifies and declarations stay as they are.
void applyPlan(const Plan &plan, const FlowGraph &graph);

} // namespace mlir::laneflow

#endif // LANEFLOW_REWRITE_PLAN_H
