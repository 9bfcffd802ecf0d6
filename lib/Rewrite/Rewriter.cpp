//===- Rewriter.cpp - Applies a Plan across control flow ------------------===//

#include "laneflow/Rewrite/Plan.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::laneflow;

namespace {
class PlanRewriter {
public:
  PlanRewriter(const Plan &plan, const FlowGraph &graph)
      : plan(plan), graph(graph),
        rewriter(graph.getUnits().front()->getContext()) {}

  void run();

private:
  struct Signature {
    SmallVector<Type> results;
    SmallVector<DictionaryAttr> argumentAttrs, resultAttrs;
  };

  Signature &getSignature(FunctionOpInterface function);
  bool isDeclaredCall(Operation *op) const {
    return isa<CallOpInterface>(op) && !graph.getCallGraph().getCallee(op);
  }
  void retype(Value value, Type type);
  void retype(const Plan::NewJunction &change);
  Value bridge(Value value, Type type);

  const Plan &plan;
  const FlowGraph &graph;
  IRRewriter rewriter;
  /// Uses, and the type that each must have in the end.
  SmallVector<std::pair<OpOperand *, Type>> required;
  /// Results of calls to declarations, and the type that their users want.
  SmallVector<Plan::NewType> declaredResults;
  llvm::MapVector<Operation *, Signature> signatures;
};
} // namespace

PlanRewriter::Signature &
PlanRewriter::getSignature(FunctionOpInterface function) {
  auto [entry, isNew] = signatures.try_emplace(function);
  Signature &signature = entry->second;
  if (isNew) {
    llvm::append_range(signature.results, function.getResultTypes());
    function.getAllArgAttrs(signature.argumentAttrs);
    function.getAllResultAttrs(signature.resultAttrs);
  }
  return signature;
}

void PlanRewriter::retype(Value value, Type type) {
  if (value.getType() == type)
    return;
  for (OpOperand &use : value.getUses())
    if (isDeclaredCall(use.getOwner()))
      required.emplace_back(&use, value.getType());
  if (isa<OpResult>(value) && isDeclaredCall(value.getDefiningOp()))
    declaredResults.push_back({value, type});
  else
    value.setType(type);
}

void PlanRewriter::retype(const Plan::NewJunction &change) {
  auto annotate = [&](DictionaryAttr &attrs) {
    if (!change.annotation)
      return;
    NamedAttrList list(attrs);
    list.set(change.annotation->getName(), change.annotation->getValue());
    attrs = list.getDictionary(rewriter.getContext());
  };

  const Junction &junction = *change.junction;
  for (Value value : junction.values) {
    retype(value, change.type);
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || !argument.getOwner()->isEntryBlock())
      continue;
    if (auto function = dyn_cast<FunctionOpInterface>(getOwner(value));
        function && argument.getArgNumber() < function.getNumArguments())
      annotate(getSignature(function).argumentAttrs[argument.getArgNumber()]);
  }
  if (junction.function) {
    Signature &signature = getSignature(junction.function);
    signature.results[junction.resultNumber] = change.type;
    annotate(signature.resultAttrs[junction.resultNumber]);
  }
  for (OpOperand *source : junction.sources)
    required.emplace_back(source, change.type);
}

Value PlanRewriter::bridge(Value value, Type type) {
  rewriter.setInsertionPointAfterValue(value);
  return UnrealizedConversionCastOp::create(rewriter, value.getLoc(), type,
                                            value)
      .getResult(0);
}

/// Setting an attribute copies all others, so an op that may get one for each
/// of many results gets them at once.
static void setAttributes(ArrayRef<Plan::NewAttribute> attributes) {
  constexpr unsigned kFewResults = 8;
  llvm::MapVector<Operation *, llvm::MapVector<StringAttr, Attribute>> batches;
  for (const auto &[op, name, value] : attributes) {
    if (op->getNumResults() <= kFewResults)
      op->setAttr(name, value);
    else
      batches[op][name] = value;
  }
  for (auto &[op, batch] : batches) {
    for (NamedAttribute old : op->getDiscardableAttrs())
      batch.try_emplace(old.getName(), old.getValue());
    op->setAttrs(llvm::map_to_vector(batch, [](const auto &entry) {
      return NamedAttribute(entry.first, entry.second);
    }));
  }
}

void PlanRewriter::run() {
  setAttributes(plan.attributes);
  for (const auto &[value, type] : plan.types) {
    if (const Junction *junction = graph.getJunction(value))
      retype({junction, type});
    else
      retype(value, type);
  }
  for (const Plan::NewJunction &change : plan.junctions)
    retype(change);

  for (auto &[op, signature] : signatures) {
    auto function = cast<FunctionOpInterface>(op);
    ValueRange arguments =
        function.getArguments().take_front(function.getNumArguments());
    function.setFunctionTypeAttr(TypeAttr::get(
        function.cloneTypeWith(arguments.getTypes(), signature.results)));
    function.setAllArgAttrs(signature.argumentAttrs);
    function.setAllResultAttrs(signature.resultAttrs);
  }

  // Everything is built before any use changes, so that builders which copy an
  // op see the operands that the plan was made for.
  SmallVector<Value> converted;
  for (const Plan::Conversion &conversion : plan.conversions) {
    rewriter.setInsertionPointAfterValue(conversion.source);
    converted.push_back(conversion.build(rewriter));
  }
  for (auto [conversion, value] : llvm::zip(plan.conversions, converted))
    for (OpOperand *use : conversion.uses)
      use->set(value);

  for (auto [value, type] : declaredResults) {
    Value bridged = bridge(value, type);
    value.replaceUsesWithIf(bridged, [&](OpOperand &use) {
      return !isa<UnrealizedConversionCastOp>(use.getOwner());
    });
  }
  for (auto [use, type] : required)
    if (use->get().getType() != type)
      use->set(bridge(use->get(), type));

  for (const Plan::Expansion &expansion : plan.expansions) {
    rewriter.setInsertionPoint(expansion.op);
    expansion.build(rewriter);
  }
}

void laneflow::applyPlan(const Plan &plan, const FlowGraph &graph) {
  PlanRewriter(plan, graph).run();
}
