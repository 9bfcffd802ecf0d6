//===- Band.cpp - Parallel dimensions that are free to reorder ------------===//

#include "Band.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::loops;

bool loops::isComputable(Value value, Operation *scope, bool allowVariables) {
  SmallVector<Value> pending = {value};
  SmallPtrSet<Operation *, 8> seen;
  while (!pending.empty()) {
    Value next = pending.pop_back_val();
    Operation *owner = getOwner(next);
    if (!scope->isAncestor(owner))
      continue;
    // Strides do not see what passes through conditions or floats.
    if (!movesAddresses(next.getType()))
      return false;
    if (isa<BlockArgument>(next)) {
      if (!allowVariables || !isa<scf::ParallelOp>(owner))
        return false;
    } else if (seen.insert(owner).second) {
      if (!isPure(owner) || owner->getNumRegions() != 0)
        return false;
      llvm::append_range(pending, owner->getOperands());
    }
  }
  return true;
}

/// The loop that is all that `outer` does, if it can join the band of `root`.
static scf::ParallelOp getPerfectlyNested(Operation *outer, Operation *root) {
  Block &body = outer->getRegion(0).front();
  auto inner =
      dyn_cast_if_present<scf::ParallelOp>(body.getTerminator()->getPrevNode());
  if (!inner || outer->getNumResults() != 0 || inner.getNumResults() != 0 ||
      !getProcessors(inner).empty())
    return {};
  bool isPerfect = llvm::all_of(body.without_terminator(), [&](Operation &op) {
    return &op == inner || isMemoryEffectFree(&op);
  });
  bool isRectangular = llvm::all_of(inner->getOperands(), [&](Value bound) {
    return isComputable(bound, root, /*allowVariables=*/false);
  });
  return isPerfect && isRectangular ? inner : scf::ParallelOp();
}

Band::Band(Operation *root, const StrideAnalysis &analysis,
           Frequency &frequency) {
  for (Operation *loop = root; loop; loop = getPerfectlyNested(loop, root))
    addLoop(loop);
  addAccesses(analysis, frequency);
}

void Band::addLoop(Operation *op) {
  loops.push_back(op);
  auto add = [&](Value variable, Value lower, Value upper, Value step) {
    dims.push_back(
        {variable, lower, upper, step, getStaticTrips(lower, upper, step)});
  };
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return add(loop.getInductionVar(), loop.getLowerBound(),
               loop.getUpperBound(), loop.getStep());
  auto loop = cast<scf::ParallelOp>(op);
  for (unsigned dim : llvm::seq(loop.getNumLoops()))
    add(loop.getBody()->getArgument(dim), loop.getLowerBound()[dim],
        loop.getUpperBound()[dim], loop.getStep()[dim]);
}

/// What top stands for: any access in the nest or in a helper may move anyhow.
static SmallVector<std::pair<unsigned, Stride>, 4>
getAllUnknown(Operation *root, const StrideAnalysis &analysis) {
  const FlowGraph &graph = analysis.getGraph();
  auto findCall = [](CallOpInterface) { return WalkResult::interrupt(); };
  bool hasCalls = root->walk(findCall).wasInterrupted();
  SmallVector<std::pair<unsigned, Stride>, 4> totals;
  for (auto [number, op] : llvm::enumerate(graph.getOperations()))
    if (analysis.getAccessBytes(number) != 0 &&
        (root->isAncestor(op) ||
         (hasCalls &&
          !op->getParentOfType<FunctionOpInterface>()->isAncestor(root))))
      totals.emplace_back(number, Stride::unknown());
  return totals;
}

void Band::addAccesses(const StrideAnalysis &analysis, Frequency &frequency) {
  llvm::SmallDenseMap<unsigned, unsigned, 8> positions;
  for (auto [number, dim] : llvm::enumerate(dims)) {
    const StrideSet &lattice = analysis.getDemand(dim.variable);
    isComplete &= !lattice.isTop();
    Stride step = Stride::ofStatic(
        analysis.getConstant(dim.step).value_or(ShapedType::kDynamic));
    for (auto [access, stride] : lattice.isTop()
                                     ? getAllUnknown(getRoot(), analysis)
                                     : lattice.getTotals()) {
      Operation *op = analysis.getAccess(access);
      auto [position, isNew] = positions.try_emplace(access, accesses.size());
      if (isNew)
        accesses.push_back({op, analysis.getAccessBytes(access),
                            frequency.of(op),
                            SmallVector<Stride, 4>(dims.size())});
      accesses[position->second].strides[number] = stride * step;
    }
  }
}

std::optional<int64_t> Band::getTrips(ArrayRef<unsigned> some) const {
  int64_t total = 1;
  for (unsigned dim : some) {
    if (!dims[dim].trips)
      return std::nullopt;
    total = scaleCost(total, *dims[dim].trips);
  }
  return total;
}

SmallVector<Operation *> Band::getIterationOps() const {
  SmallVector<Operation *> ops;
  for (Operation *loop : loops)
    for (Operation &op : loop->getRegion(0).front().without_terminator())
      if (!llvm::is_contained(loops, &op))
        ops.push_back(&op);
  return ops;
}

std::optional<int64_t> Band::getTrips() const {
  return getTrips(llvm::to_vector<8>(llvm::seq<unsigned>(dims.size())));
}
