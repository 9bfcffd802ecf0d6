//===- LayoutPlan.cpp - From chosen layouts to a Plan ---------------------===//

#include "LayoutPlan.h"
#include "LayoutReasons.h"
#include "laneflow/XeLayout/Annotations.h"
#include "laneflow/XeLayout/Conversion.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

using Node = LayoutAnalysis::Node;
using Supplier = std::function<Value(OpBuilder &)>;

namespace {
class Planner {
public:
  Planner(const LayoutAnalysis &analysis, LayoutSelection &selection,
          Fields fields, Job &job)
      : analysis(analysis), selection(selection), fields(fields), job(job),
        graph(job.graph) {
    if (job.wantsReasons)
      reasons.emplace(analysis, selection);
  }

  LogicalResult run();

private:
  LayoutAttr spell(const Workgroup &workgroup, Type tile, Layout layout,
                   LayoutAttr written = {}) const;
  void annotate(const Node &node, ArrayRef<Layout> layouts, bool isCopy,
                Plan &plan) const;
  void annotate(const Junction &junction);
  LogicalResult supply(Value tile, unsigned number);
  Supplier repeat(Value tile, Layout layout);

  const LayoutAnalysis &analysis;
  LayoutSelection &selection;
  Fields fields;
  Job &job;
  const FlowGraph &graph;
  std::optional<LayoutReasons> reasons;
};
} // namespace

LayoutAttr Planner::spell(const Workgroup &workgroup, Type tile, Layout layout,
                          LayoutAttr written) const {
  bool avoidSlice = !isa<VectorType>(tile);
  return cast<LayoutAttr>(
      remember(workgroup.memo->attributes,
               {layout.getAsOpaquePointer(), written.getAsOpaquePointer(),
                tile.getAsOpaquePointer(), workgroup.subgroups * 8 + fields},
               [&]() -> Attribute {
                 return completeLayout(written, layout, fields,
                                       workgroup.subgroups, avoidSlice);
               }));
}

/// The type of a tile with this layout, and whether the type states it.
static std::pair<Type, bool> retype(const Workgroup &workgroup, Type type,
                                    LayoutAttr attr) {
  auto descriptor = dyn_cast<xegpu::TensorDescType>(type);
  if (!descriptor)
    return {type, false};
  auto result = cast<xegpu::TensorDescType>(remember(
      workgroup.memo->types,
      {type.getAsOpaquePointer(), attr.getAsOpaquePointer(), nullptr, 0},
      [&]() -> Type { return withLayout(descriptor, attr); }));
  return {result, result.getLayout() != nullptr};
}

void Planner::annotate(const Node &node, ArrayRef<Layout> layouts, bool isCopy,
                       Plan &plan) const {
  for (auto [number, port] : llvm::enumerate(node.ports)) {
    StringRef name = getLayoutName(node.op, port);
    if (name.empty())
      continue;
    LayoutAttr written =
        isCopy || node.written.empty() ? LayoutAttr() : node.written[number];
    LayoutAttr attr =
        spell(*node.workgroup, port.value.getType(), layouts[number], written);
    if (!port.operand) {
      auto [type, statesLayout] =
          retype(*node.workgroup, port.value.getType(), attr);
      if (type != port.value.getType())
        plan.types.push_back({port.value, type});
      if (statesLayout)
        continue;
    }
    StringAttr &uniqued = node.workgroup->memo->names[name.data()];
    if (!uniqued)
      uniqued = StringAttr::get(attr.getContext(), name);
    plan.attributes.push_back({node.op, uniqued, attr});
  }
}

void Planner::annotate(const Junction &junction) {
  const Workgroup &workgroup =
      analysis.getWorkgroups().get(junction.getOwner());
  ArrayRef<LayoutAttr> written = analysis.getMerge(junction).written;
  LayoutAttr attr =
      spell(workgroup, junction.getType(), selection.getLayout(junction),
            written.empty() ? LayoutAttr() : written.front());
  auto [type, statesLayout] = retype(workgroup, junction.getType(), attr);
  Plan::NewJunction &change =
      job.plan.junctions.emplace_back(Plan::NewJunction{&junction, type});
  if (statesLayout)
    return;
  change.annotation = NamedAttribute(kSignatureLayoutName, attr);
  for (Value value : junction.values)
    if (auto result = dyn_cast<OpResult>(value))
      job.plan.attributes.push_back(
          {result.getOwner(),
           StringAttr::get(attr.getContext(), getResultLayoutName(result)),
           attr});
}

Supplier Planner::repeat(Value tile, Layout layout) {
  Recipe recipe = selection.findRecipe(tile, layout);
  SmallVector<std::pair<unsigned, Supplier>, 0> operands;
  for (auto [port, wanted] :
       llvm::zip(recipe.node->ports, recipe.config->layouts))
    if (port.operand && selection.getLayout(port.value) != wanted)
      operands.emplace_back(port.operand->getOperandNumber(),
                            repeat(port.value, wanted));
  Plan changes;
  annotate(*recipe.node, recipe.config->layouts, /*isCopy=*/true, changes);

  return [op = recipe.node->op, operands = std::move(operands),
          attributes = llvm::to_vector<1>(changes.attributes),
          types = llvm::to_vector<1>(changes.types),
          type = tile.getType()](OpBuilder &builder) -> Value {
    builder.setInsertionPointAfter(op);
    Operation *copy = builder.clone(*op);
    copy->removeDiscardableAttr(getResultLayoutName(copy->getResult(0)));
    for (const auto &[number, build] : operands)
      copy->setOperand(number, build(builder));
    for (const Plan::NewAttribute &attribute : attributes)
      copy->setAttr(attribute.name, attribute.value);
    copy->getResult(0).setType(types.empty() ? type : types.front().type);
    return copy->getResult(0);
  };
}

static Supplier convertVector(Value tile, LayoutAttr from, LayoutAttr to) {
  return [=](OpBuilder &builder) {
    // xegpu.convert_layout does not take indices.
    auto type = cast<VectorType>(tile.getType());
    VectorType carrier = type.getElementType().isIndex()
                             ? type.clone(builder.getI64Type())
                             : type;
    auto castTo = [&](VectorType target, Value value,
                      LayoutAttr layout) -> Value {
      if (carrier == type)
        return value;
      Operation *op =
          arith::IndexCastOp::create(builder, tile.getLoc(), target, value);
      op->setAttr(getResultLayoutName(op->getResult(0)), layout);
      return op->getResult(0);
    };
    Value converted = xegpu::ConvertLayoutOp::create(
        builder, tile.getLoc(), carrier, castTo(carrier, tile, from), from, to);
    return castTo(type, converted, to);
  };
}

static Supplier castDescriptor(Value tile, LayoutAttr to) {
  return [=](OpBuilder &builder) -> Value {
    xegpu::TensorDescType type =
        withLayout(cast<xegpu::TensorDescType>(tile.getType()), to);
    Operation *op =
        UnrealizedConversionCastOp::create(builder, tile.getLoc(), type, tile);
    if (!type.getLayout())
      op->setAttr(getResultLayoutName(op->getResult(0)), to);
    return op->getResult(0);
  };
}

LogicalResult Planner::supply(Value tile, unsigned number) {
  Layout from = selection.getLayout(number);
  llvm::SmallMapVector<Layout, SmallVector<OpOperand *, 2>, 2> others;
  for (const LayoutSelection::End &user : selection.getUsers(number))
    if (Layout to = selection.getLayout(user); to != from)
      others[to].push_back(user.operand);

  for (auto &[to, uses] : others) {
    const Workgroup &workgroup = analysis.getWorkgroups().get(getOwner(tile));
    LayoutAttr fromAttr = spell(workgroup, tile.getType(), from);
    LayoutAttr toAttr = spell(workgroup, tile.getType(), to);
    // The two may differ only in fields that are not written.
    if (fromAttr == toAttr)
      continue;
    Recipe recipe = selection.getRecipe(tile, from, to);
    if (reasons)
      job.plan.reasons.push_back(
          reasons->explainSupply(tile, to, *uses.front()));

    auto vector = dyn_cast<VectorType>(tile.getType());
    if (!recipe && vector && !isConvertible(vector))
      return emitError(tile.getLoc())
             << "'" << getOwner(tile)->getName() << "' makes a " << vector
             << " that is needed in two layouts, but xegpu.convert_layout does "
                "not take this type; use at most 6 dimensions and a wider "
                "element type";
    job.plan.conversions.push_back({tile, uses,
                                    recipe ? repeat(tile, to)
                                    : vector
                                        ? convertVector(tile, fromAttr, toAttr)
                                        : castDescriptor(tile, toAttr)});
  }
  return success();
}

LogicalResult Planner::run() {
  for (auto [number, node] : llvm::enumerate(analysis.getNodes()))
    if (!node.ports.empty())
      annotate(node, selection.getLayouts(number), /*isCopy=*/false, job.plan);
  for (const Junction &junction : graph.getJunctions())
    annotate(junction);
  for (auto [number, tile] : llvm::enumerate(graph.getValues())) {
    if (reasons)
      job.plan.reasons.push_back(reasons->explainLayout(tile));
    if (failed(supply(tile, number)))
      return failure();
  }
  job.plan.optimal = selection.isOptimal();
  return success();
}

LogicalResult xe::planLayouts(const LayoutAnalysis &analysis,
                              LayoutSelection &selection, Fields fields,
                              Job &job) {
  return Planner(analysis, selection, fields, job).run();
}
