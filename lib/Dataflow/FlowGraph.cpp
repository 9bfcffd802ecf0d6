//===- FlowGraph.cpp - How values flow through one part -------------------===//

#include "laneflow/Dataflow/FlowGraph.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;

Operation *laneflow::getOwner(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

Type Junction::getType() const {
  return values.empty() ? sources.front()->get().getType()
                        : values.front().getType();
}

Operation *Junction::getOwner() const {
  if (function)
    return function;
  return laneflow::getOwner(values.front());
}

/// Numbers the values, then collects edges, and makes a junction of each
/// connected set of their ends. Until the last step, the graph's tables of
/// junctions hold the places of ends.
class FlowGraph::Builder {
public:
  Builder(FlowGraph &graph, function_ref<bool(Type)> isTracked)
      : graph(graph), isTracked(isTracked) {}

  void visit(Operation *op, unsigned depth = 0);
  void finish();

private:
  /// A source, or else a function's result, or else a value by its number.
  struct End {
    PointerUnion<OpOperand *, Operation *> place;
    unsigned number;
  };

  bool tracks(Type type) {
    auto &[known, answer] =
        answers[DenseMapInfo<const void *>::getHashValue(type.getImpl()) %
                answers.size()];
    if (std::exchange(known, type) != type)
      answer = isTracked(type);
    return answer;
  }

  unsigned getEnd(unsigned &place, End end) {
    if (!place) {
      ends.push_back(end);
      place = ends.size();
      classes.grow(place);
    }
    return place - 1;
  }
  unsigned getEnd(Value value) {
    unsigned number = graph.getNumber(value);
    return getEnd(graph.valueJunctions[number], {nullptr, number});
  }
  unsigned getEnd(OpOperand &operand) {
    return getEnd(graph.operandJunctions[&operand], {&operand, 0});
  }
  unsigned getResultEnd(Operation *function, unsigned number) {
    SmallVector<unsigned, 2> &places = results[function];
    places.resize(std::max<size_t>(places.size(), number + 1));
    return getEnd(places[number], {function, number});
  }
  void join(unsigned first, Value value) { classes.join(first, getEnd(value)); }

  void connect(OpOperand &operand, Value value) {
    if (tracks(value.getType()) && tracks(operand.get().getType()))
      join(getEnd(operand), value);
  }
  template <typename Operands>
  void connectAll(Operands &&operands, ValueRange targets) {
    for (auto [operand, value] : llvm::zip(operands, targets))
      connect(operand, value);
  }

  bool addValues(ValueRange defined);
  void addEdges(Operation *op);
  void addRegionEdges(RegionBranchOpInterface op);
  void addBlockEdges(BranchOpInterface op);
  void addReductionEdges(scf::ParallelOp op);
  void addCallEdges(Operation *site);
  void addFunctionEdges(FunctionOpInterface function);

  FlowGraph &graph;
  function_ref<bool(Type)> isTracked;
  std::array<std::pair<Type, bool>, 16> answers{};
  /// The ops that may forward values.
  SmallVector<Operation *, 8> forwarding;
  SmallVector<End, 16> ends;
  llvm::SmallDenseMap<Operation *, SmallVector<unsigned, 2>, 2> results;
  llvm::IntEqClasses classes;
};

bool FlowGraph::Builder::addValues(ValueRange defined) {
  bool any = false;
  for (Value value : defined) {
    if (!tracks(value.getType()))
      continue;
    graph.values.push_back(value);
    graph.definers.push_back(graph.operations.size());
    any = true;
  }
  return any;
}

void FlowGraph::Builder::visit(Operation *op, unsigned depth) {
  if (depth > kMaxNesting) {
    graph.tooDeep = op;
    return;
  }
  bool involved = addValues(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      involved |= addValues(block.getArguments());
  if (involved || llvm::any_of(op->getOperandTypes(),
                               [&](Type type) { return tracks(type); })) {
    graph.operations.push_back(op);
    if (op->getNumRegions() != 0 || !op->getNextNode() ||
        graph.calls.getCallee(op))
      forwarding.push_back(op);
  }
  for (Region &region : op->getRegions())
    for (Operation &child : region.getOps())
      visit(&child, depth + 1);
}

void FlowGraph::Builder::addEdges(Operation *op) {
  if (graph.calls.getCallee(op))
    return addCallEdges(op);

  if (op->getNumRegions() != 0) {
    return llvm::TypeSwitch<Operation *>(op)
        .Case([&](scf::ParallelOp loop) { addReductionEdges(loop); })
        .Case([&](scf::ForallOp loop) {
          connectAll(loop.getOutputsMutable(), loop.getRegionOutArgs());
          connectAll(loop.getOutputsMutable(), loop.getResults());
        })
        .Case([&](RegionBranchOpInterface branch) { addRegionEdges(branch); })
        .Case([&](FunctionOpInterface callee) { addFunctionEdges(callee); })
        .Default([](Operation *) {});
  }

  if (op->getNextNode() || !op->hasTrait<OpTrait::IsTerminator>())
    return;
  if (auto branch = dyn_cast<BranchOpInterface>(op))
    return addBlockEdges(branch);
  if (auto function = dyn_cast<FunctionOpInterface>(op->getParentOp()))
    for (OpOperand &operand : op->getOpOperands())
      if (tracks(operand.get().getType()))
        classes.join(getEnd(operand),
                     getResultEnd(function, operand.getOperandNumber()));
}

void FlowGraph::Builder::addRegionEdges(RegionBranchOpInterface op) {
  // Interfaces prune successors by constant bounds, but the types along an
  // edge that is never taken must agree all the same.
  if (auto loop = dyn_cast<LoopLikeOpInterface>(*op);
      loop && op->getNumRegions() == 1 && loop.getYieldedValuesMutable()) {
    for (ValueRange targets :
         {ValueRange(loop.getRegionIterArgs()), ValueRange(op->getResults())}) {
      connectAll(loop.getInitsMutable(), targets);
      connectAll(*loop.getYieldedValuesMutable(), targets);
    }
    return;
  }

  SmallVector<RegionSuccessor> successors;
  for (RegionBranchPoint point : op.getAllRegionBranchPoints()) {
    successors.clear();
    op.getSuccessorRegions(point, successors);
    for (RegionSuccessor successor : successors) {
      OperandRange operands = op.getSuccessorOperands(point, successor);
      connectAll(MutableArrayRef(operands.getBase(), operands.size()),
                 successor.getSuccessorInputs());
    }
  }
}

void FlowGraph::Builder::addBlockEdges(BranchOpInterface op) {
  for (auto [number, block] : llvm::enumerate(op->getSuccessors())) {
    SuccessorOperands operands = op.getSuccessorOperands(number);
    connectAll(
        operands.getMutableForwardedOperands(),
        block->getArguments().drop_front(operands.getProducedOperandCount()));
  }
}

/// The init, each iteration's contribution and the combiner's own result can
/// all reach both arguments of the combiner and the result of the loop.
void FlowGraph::Builder::addReductionEdges(scf::ParallelOp op) {
  auto reduce = cast<scf::ReduceOp>(op.getBody()->getTerminator());
  for (auto [result, init, contribution, combiner] :
       llvm::zip(op.getResults(), op.getInitValsMutable(),
                 reduce->getOpOperands(), reduce.getReductions())) {
    connect(init, result);
    connect(contribution, result);
    connect(combiner.front().getTerminator()->getOpOperand(0), result);
    for (Value argument : combiner.getArguments())
      connect(init, argument);
  }
}

void FlowGraph::Builder::addCallEdges(Operation *site) {
  FunctionOpInterface callee = graph.calls.getCallee(site);
  connectAll(getPassedOperands(site), callee.getArguments());
  if (isa<gpu::LaunchFuncOp>(site))
    return;
  for (OpResult result : site->getResults())
    if (tracks(result.getType()))
      join(getResultEnd(callee, result.getResultNumber()), result);
}

/// An argument is a junction even if nothing here calls the function.
void FlowGraph::Builder::addFunctionEdges(FunctionOpInterface function) {
  for (Value argument : function.getArguments())
    if (tracks(argument.getType()))
      getEnd(argument);
}

void FlowGraph::Builder::finish() {
  graph.numbers.reserve(graph.values.size());
  for (auto [number, value] : llvm::enumerate(graph.values))
    graph.numbers.try_emplace(value.getImpl(), number);
  graph.valueJunctions.resize(graph.values.size());
  for (Operation *op : graph.tooDeep ? ArrayRef<Operation *>() : forwarding)
    addEdges(op);

  classes.compress();
  graph.junctions.resize(classes.getNumClasses());
  for (auto [number, end] : llvm::enumerate(ends)) {
    Junction &junction = graph.junctions[classes[number]];
    if (!end.place) {
      junction.values.push_back(graph.values[end.number]);
      junction.valueNumbers.push_back(end.number);
      graph.valueJunctions[end.number] = classes[number] + 1;
    } else if (auto *source = dyn_cast<OpOperand *>(end.place)) {
      junction.sources.push_back(source);
      junction.sourceNumbers.push_back(
          graph.numbers.lookup(source->get().getImpl()));
      graph.operandJunctions[source] = classes[number] + 1;
    } else {
      junction.function =
          cast<FunctionOpInterface>(cast<Operation *>(end.place));
      junction.resultNumber = end.number;
    }
  }
}

FlowGraph::FlowGraph(const CallGraph &calls, ArrayRef<Operation *> units,
                     function_ref<bool(Type)> tracks)
    : calls(calls), units(units) {
  Builder builder(*this, tracks);
  for (Operation *unit : units)
    builder.visit(unit);
  builder.finish();
}
