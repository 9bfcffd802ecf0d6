//===- Tolerances.cpp - How far each output may be off --------------------===//
//
// Values, ops and buffers are the nodes of one graph, along whose edges a
// tolerance spreads, whatever the order in which ops run. Tolerances only grow,
// and there is one for each op, so that converges.
//
//===----------------------------------------------------------------------===//

#include "Tolerances.h"
#include "laneflow/Dataflow/Buffers.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"
#include "mlir/Interfaces/ParallelCombiningOpInterface.h"

using namespace mlir;
using namespace mlir::laneflow;

static FloatType getFloatType(Type type) {
  if (auto sums = dyn_cast<nvgpu::WarpgroupAccumulatorType>(type))
    type = sums.getFragmented();
  type = getElementTypeOrSelf(type);
  auto complex = dyn_cast<ComplexType>(type);
  return dyn_cast<FloatType>(complex ? complex.getElementType() : type);
}

/// Another order of operations may change the last bits of each rounding. This
/// allows for some dozens of them in a wide type, a few in a narrow one, and
/// one in a type of at most 8 bits.
static double getTolerance(Type type) {
  FloatType real = getFloatType(type);
  if (!real)
    return 0;
  if (real.getWidth() <= 8)
    return std::ldexp(1.0, 1 - int(real.getFPMantissaWidth()));
  if (real.isBF16())
    return 3e-2;
  if (real.isF16() || real.isTF32())
    return 4e-3;
  return real.isF32() ? 1e-4 : 1e-11;
}

/// Whether the op rounds, and does not only move, choose or widen values.
static bool rounds(Operation *op) {
  using namespace arith;
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      isa<BitcastOp, ExtFOp, MaximumFOp, MaxNumFOp, MinimumFOp, MinNumFOp,
          NegFOp, SelectOp>(op))
    return false;
  return llvm::is_contained({"arith", "complex", "math"},
                            op->getName().getDialectNamespace()) ||
         isa<gpu::AllReduceOp, gpu::SubgroupReduceOp, linalg::SoftmaxOp,
             memref::AtomicRMWOp, nvgpu::MmaSyncOp, nvgpu::WarpgroupMmaOp,
             vector::ContractionOp, vector::FMAOp, vector::MultiDimReductionOp,
             vector::OuterProductOp, vector::ReductionOp, vector::ScanOp,
             xegpu::AtomicRMWOp, xegpu::DpasOp>(op);
}

/// The terms of each result, where 1,024 stands for a dynamic size.
static double countTerms(linalg::LinalgOp op) {
  double terms = 1;
  for (auto [size, iterator] :
       llvm::zip(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(iterator))
      terms *= double(ShapedType::isStatic(size) ? size : 1024);
  return terms;
}

namespace {
class Derivation {
public:
  Derivation(Operation *root, bool allowTF32);

  /// Of a value, or of what a memref holds.
  double get(Value value);

private:
  /// The node of a buffer is its origin.
  using Node = llvm::PointerUnion<Value, Operation *>;

  void link(Node from, Node to) { edges[from].push_back(to); }
  SmallVector<Value> getOrigins(Value memory);
  bool areSame(Value a, Value b) const;
  void read(Value memory, Node to);
  void write(Node from, Value memory);
  void addLinalg(linalg::LinalgOp op);
  void add(Operation *op);
  void spread(Node start, double tolerance);

  BufferAnalysis buffers;
  CallGraph calls;
  FlowGraph graph;
  DenseMap<Node, SmallVector<Node, 2>> edges;
  DenseMap<Node, double> tolerances;
  /// The nodes that read and write each buffer; null is any buffer.
  llvm::MapVector<Value, SmallVector<Node>> readers, writers;
};
} // namespace

SmallVector<Value> Derivation::getOrigins(Value memory) {
  if (!memory)
    return {Value()};
  SmallVector<Value> origins;
  for (Value buffer : buffers.getBuffers(memory))
    llvm::append_range(origins, buffer ? buffers.getOrigins(buffer)
                                       : BufferAnalysis::Buffers{Value()});
  return origins;
}

/// `check` gives each parameter of the entry memory of its own.
bool Derivation::areSame(Value a, Value b) const {
  return !a || !b || a == b ||
         (!BufferAnalysis::isParameter(a) && !BufferAnalysis::isParameter(b) &&
          buffers.mayOverlap(a, b));
}

void Derivation::read(Value memory, Node to) {
  for (Value origin : getOrigins(memory))
    readers[origin].push_back(to);
}

void Derivation::write(Node from, Value memory) {
  for (Value origin : getOrigins(memory))
    writers[origin].push_back(from);
}

/// Each output has its own terms.
void Derivation::addLinalg(linalg::LinalgOp op) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value element = op.getMatchingBlockArgument(operand);
    if (isMemory(operand->get().getType()))
      read(operand->get(), element);
    else
      link(operand->get(), element);
  }
  for (OpOperand &init : op.getDpsInitsMutable()) {
    Value yielded = op.getMatchingYieldValue(&init)->get();
    if (isMemory(init.get().getType()))
      write(yielded, init.get());
    else
      link(yielded, op.getTiedOpResult(&init));
  }
}

/// What no junction passes on, an op mixes into all that it gives.
void Derivation::add(Operation *op) {
  if (auto linalg = dyn_cast<linalg::LinalgOp>(op))
    return addLinalg(linalg);
  if (isa<FunctionOpInterface>(op))
    return;
  Operation *parent = op->getParentOp();
  Operation *user = isa<ParallelCombiningOpInterface>(op)
                        ? parent->getParentOp()
                    : op->hasTrait<OpTrait::IsTerminator>() ? parent
                                                            : op;
  for (OpOperand &operand : op->getOpOperands())
    if (!graph.getJunction(operand) && !isMemory(operand.get().getType()))
      link(operand.get(), user);

  auto give = [&](ValueRange values) {
    for (Value value : values)
      if (!isMemory(value.getType()) &&
          (!graph.tracks(value) || !graph.getJunction(value) ||
           isa<DestinationStyleOpInterface>(op)))
        link(op, value);
  };
  give(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      give(block.getArguments());
  if (calls.getCallee(op))
    return;
  for (const Effect &effect : getOwnEffects(op)) {
    if (effect.kind == Effect::Read)
      read(effect.memory, op);
    else if (effect.kind == Effect::Write)
      write(op, effect.memory);
  }
}

void Derivation::spread(Node start, double tolerance) {
  SmallVector<std::pair<Node, double>> worklist = {{start, tolerance}};
  while (!worklist.empty()) {
    auto [node, reached] = worklist.pop_back_val();
    // A cast that is given exact values has no choice, but one that is not may
    // round the other way.
    auto cast =
        dyn_cast_if_present<CastOpInterface>(dyn_cast<Operation *>(node));
    if (cast && reached > 0 && rounds(cast))
      reached = std::max(reached, getTolerance(cast->getResult(0).getType()));
    if (reached <= tolerances.lookup(node))
      continue;
    tolerances[node] = reached;
    for (Node next : edges[node])
      worklist.emplace_back(next, reached);
  }
}

static bool tracksAll(Type) { return true; }

Derivation::Derivation(Operation *root, bool allowTF32)
    : buffers(root), calls(root, tracksAll),
      graph(calls, calls.getUnits(), tracksAll) {
  for (const Junction &junction : graph.getJunctions())
    for (OpOperand *source : junction.sources)
      for (Value value : junction.values)
        if (!isMemory(value.getType()))
          link(source->get(), value);
  for (Operation *unit : calls.getUnits())
    unit->walk([&](Operation *op) { add(op); });

  // A buffer's node is free to use, as no edge above touches memory.
  for (auto &[written, sources] : writers) {
    Node buffer = written ? Node(written) : Node(root);
    for (Node source : sources)
      link(source, buffer);
    for (auto &[wanted, targets] : readers)
      if (areSame(written, wanted))
        llvm::append_range(edges[buffer], targets);
  }
  root->walk([&](Operation *op) {
    if (!rounds(op) || isa<CastOpInterface>(op))
      return;
    for (Type type : isa<linalg::SoftmaxOp>(op) ? TypeRange(op->getOperands())
                                                : TypeRange(op->getResults()))
      spread(op, getTolerance(type));
    // The reference rounds a narrow sum after each term, and the errors add up
    // as in a random walk.
    auto linalg = dyn_cast<linalg::LinalgOp>(op->getParentOp());
    if (linalg && isa<arith::AddFOp>(op) &&
        linalg.getNumReductionLoops() != 0) {
      Type type = op->getResult(0).getType();
      if (type.isF32() && allowTF32)
        spread(op, getTolerance(Builder(op).getTF32Type()));
      if (getFloatType(type).getWidth() == 16)
        spread(op, getTolerance(type) * std::sqrt(countTerms(linalg) / 16));
    }
    if (auto product = dyn_cast<vector::ContractionOp>(op)) {
      Type factor = product.getLhsType().getElementType();
      if (factor.isTF32() || (factor.isF32() && allowTF32))
        spread(op, getTolerance(Builder(op).getTF32Type()));
    }
  });
}

double Derivation::get(Value value) {
  if (!isMemory(value.getType()))
    return tolerances.lookup(value);
  double tolerance = 0;
  for (Value origin : getOrigins(value))
    for (auto &[written, sources] : writers)
      if (areSame(written, origin))
        for (Node source : sources)
          tolerance = std::max(tolerance, tolerances.lookup(source));
  return tolerance;
}

SmallVector<double> laneflow::deriveTolerances(func::FuncOp entry,
                                               bool allowTF32) {
  Derivation derivation(entry->getParentOp(), allowTF32);
  // Ops of other dialects may round too, as may a device's math library.
  auto getFloor = [](Type type) {
    FloatType real = getFloatType(type);
    return real && real.getWidth() > 8 ? getTolerance(real) : 0;
  };
  FunctionType type = entry.getFunctionType();
  auto tolerances = llvm::map_to_vector(type.getInputs(), getFloor);
  llvm::append_range(tolerances, llvm::map_range(type.getResults(), getFloor));
  auto raise = [&](ValueRange values, size_t first) {
    for (auto [tolerance, value] :
         llvm::zip(llvm::drop_begin(tolerances, first), values))
      tolerance = std::max(tolerance, derivation.get(value));
  };
  raise(entry.getArguments(), 0);
  entry.walk([&](func::ReturnOp exit) {
    raise(exit.getOperands(), type.getNumInputs());
  });
  return tolerances;
}
