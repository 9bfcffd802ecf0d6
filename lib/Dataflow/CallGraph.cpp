//===- CallGraph.cpp - Who calls whom, and independent parts --------------===//

#include "laneflow/Dataflow/CallGraph.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace mlir::laneflow;

static void collectUnits(Operation *op, SmallVectorImpl<Operation *> &units) {
  if (!op->hasTrait<OpTrait::SymbolTable>()) {
    if (op->getNumRegions() != 0 && !op->getRegion(0).empty())
      units.push_back(op);
    return;
  }
  for (Operation &child : op->getRegion(0).getOps())
    collectUnits(&child, units);
}

static SymbolRefAttr getTargetSymbol(Operation *op) {
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return launch.getKernel();
  if (auto constant = dyn_cast<func::ConstantOp>(op))
    return constant.getValueAttr();
  if (auto call = dyn_cast<CallOpInterface>(op))
    return dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee());
  return {};
}

MutableArrayRef<OpOperand> laneflow::getPassedOperands(Operation *site) {
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(site))
    return launch.getKernelOperandsMutable();
  return cast<CallOpInterface>(site).getArgOperandsMutable();
}

CallGraph::CallGraph(Operation *root, function_ref<bool(Type)> tracks) {
  collectUnits(root, units);
  findSites(root);
  findParts(tracks);
  findOrder();
}

ArrayRef<Operation *> CallGraph::getCallers(Operation *function) const {
  auto it = callers.find(function);
  return it == callers.end() ? ArrayRef<Operation *>() : it->second;
}

ArrayRef<Operation *> CallGraph::getSites(Operation *unit) const {
  auto it = sites.find(unit);
  return it == sites.end() ? ArrayRef<Operation *>() : it->second;
}

SmallVector<Operation *>
CallGraph::sortTopDown(ArrayRef<Operation *> some) const {
  if (topDownRanks.empty() || some.size() < 2)
    return SmallVector<Operation *>(some);
  auto ranked = llvm::map_to_vector(some, [&](Operation *unit) {
    return std::pair(topDownRanks.at(unit), unit);
  });
  llvm::sort(ranked, llvm::less_first());
  return llvm::to_vector(llvm::make_second_range(ranked));
}

void CallGraph::findSites(Operation *root) {
  std::vector<SmallVector<Operation *, 0>> found(units.size());
  // Kernels among nothing but kernels have nobody to call.
  SmallPtrSet<Operation *, 4> withFunctions;
  for (Operation *unit : units)
    if (auto function = dyn_cast<gpu::GPUFuncOp>(unit);
        !function || !function.isKernel())
      withFunctions.insert(unit->getParentOp());
  parallelFor(root->getContext(), 0, withFunctions.empty() ? 0 : units.size(),
              [&](size_t i) {
                if (!withFunctions.contains(units[i]->getParentOp()))
                  return;
                units[i]->walk([&](Operation *op) {
                  if (getTargetSymbol(op))
                    found[i].push_back(op);
                });
              });

  SymbolTableCollection symbols;
  for (auto [unit, unitSites] : llvm::zip(units, found)) {
    for (Operation *site : unitSites) {
      Operation *scope = isa<gpu::LaunchFuncOp>(site)
                             ? unit->getParentOfType<ModuleOp>()
                             : unit->getParentOp();
      if (!scope || !root->isAncestor(scope))
        continue;
      auto callee = symbols.lookupSymbolIn<FunctionOpInterface>(
          scope, getTargetSymbol(site));
      // A kernel in the LLVM dialect takes the fields of its launch's memrefs.
      if (!callee || callee.isExternal() ||
          (isa<gpu::LaunchFuncOp>(site) && !isa<gpu::GPUFuncOp>(*callee)))
        continue;
      if (isa<func::ConstantOp>(site)) {
        passedAround.insert(callee);
        continue;
      }
      callees[site] = callee;
      homes[site] = unit;
      callers[callee].push_back(site);
      sites[unit].push_back(site);
    }
  }
}

void CallGraph::findParts(function_ref<bool(Type)> tracks) {
  llvm::IntEqClasses classes(units.size());
  DenseMap<Operation *, unsigned> numbers;
  if (!callees.empty())
    for (auto [number, unit] : llvm::enumerate(units))
      numbers[unit] = number;

  for (auto [number, unit] : llvm::enumerate(units)) {
    for (Operation *site : getSites(unit)) {
      auto launch = dyn_cast<gpu::LaunchFuncOp>(site);
      if (!launch ||
          llvm::any_of(launch.getKernelOperands().getTypes(), tracks))
        classes.join(number, numbers.lookup(getCallee(site)));
    }
  }
  classes.compress();
  parts.resize(classes.getNumClasses());
  for (auto [number, unit] : llvm::enumerate(units))
    parts[classes[number]].push_back(unit);
}

namespace {
/// A unit with its callees, or the root that calls all units.
struct Vertex {
  Operation *unit;
  SmallVector<Vertex *, 2> callees;
};
} // namespace

template <>
struct llvm::GraphTraits<Vertex *> {
  using NodeRef = Vertex *;
  using ChildIteratorType = Vertex **;
  static NodeRef getEntryNode(Vertex *root) { return root; }
  // NOLINTBEGIN(readability-identifier-naming): LLVM prescribes the names.
  static ChildIteratorType child_begin(Vertex *vertex) {
    return vertex->callees.begin();
  }
  static ChildIteratorType child_end(Vertex *vertex) {
    return vertex->callees.end();
  }
  // NOLINTEND(readability-identifier-naming)
};

/// Components come callees first, so later ones are entered first to keep the
/// order of the program where calls allow.
void CallGraph::findOrder() {
  if (callees.empty())
    return;
  std::vector<Vertex> vertices(units.size());
  DenseMap<Operation *, Vertex *> ofUnit;
  for (auto [unit, vertex] : llvm::zip(units, vertices))
    (ofUnit[unit] = &vertex)->unit = unit;
  Vertex root{};
  for (Vertex &vertex : llvm::reverse(vertices)) {
    root.callees.push_back(&vertex);
    for (Operation *site : llvm::reverse(getSites(vertex.unit)))
      vertex.callees.push_back(ofUnit.lookup(getCallee(site)));
  }

  unsigned rank = units.size();
  for (auto component = llvm::scc_begin(&root); rank > 0; ++component) {
    bool hasCycle = component.hasCycle();
    for (Vertex *vertex : *component) {
      topDownRanks[vertex->unit] = --rank;
      if (hasCycle)
        recursive.insert(vertex->unit);
    }
  }
}
