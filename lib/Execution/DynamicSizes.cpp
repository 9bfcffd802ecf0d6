//===- DynamicSizes.cpp - Sizes that a function can take ------------------===//

#include "DynamicSizes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

using namespace mlir;
using namespace mlir::laneflow;

/// A dimension of an array, or with `kScalar` a number.
using Size = std::pair<Value, int64_t>;
static constexpr int64_t kScalar = -1;

static ArrayRef<int64_t> getShape(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped && shaped.hasRank() ? shaped.getShape() : ArrayRef<int64_t>();
}

static std::optional<int64_t> getFixed(Size size) {
  if (size.second == kScalar)
    return getConstantIntValue(size.first);
  int64_t number = getShape(size.first.getType())[size.second];
  return ShapedType::isStatic(number) ? std::optional(number) : std::nullopt;
}

namespace {
/// Which sizes must be equal.
struct Ties {
  void tie(Value first, Value second);
  void tieLoops(linalg::LinalgOp op);
  void tieGroups(Value whole, Value parts,
                 ArrayRef<ReassociationIndices> groups, bool isSplit);
  void study(Operation *op);

  llvm::EquivalenceClasses<Size> equal;
  DenseMap<Size, int64_t> divisors;
  SymbolTableCollection symbols;
};
} // namespace

void Ties::tie(Value first, Value second) {
  size_t rank = getShape(first.getType()).size();
  if (!isa<ShapedType>(first.getType()) && !isa<ShapedType>(second.getType()))
    equal.unionSets({first, kScalar}, {second, kScalar});
  else if (rank == getShape(second.getType()).size())
    for (int64_t dim : llvm::seq(int64_t(rank)))
      equal.unionSets({first, dim}, {second, dim});
}

void Ties::tieLoops(linalg::LinalgOp op) {
  DenseMap<AffineExpr, Size> loops;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (Size own(operand.get(), dim); isa<AffineDimExpr>(index))
        equal.unionSets(own, loops.try_emplace(index, own).first->second);
}

void Ties::tieGroups(Value whole, Value parts,
                     ArrayRef<ReassociationIndices> groups, bool isSplit) {
  ArrayRef<int64_t> shape = getShape(parts.getType());
  for (auto [dim, group] : llvm::enumerate(groups)) {
    int64_t product = 1;
    SmallVector<int64_t> dynamic;
    for (int64_t part : group)
      if (ShapedType::isStatic(shape[part]))
        product *= shape[part];
      else
        dynamic.push_back(part);
    if (dynamic.size() == 1 && product == 1)
      equal.unionSets(Size(whole, dim), {parts, dynamic[0]});
    else if (isSplit && !dynamic.empty() && product > 0)
      divisors[Size(whole, dim)] = product;
  }
}

void Ties::study(Operation *any) {
  auto tieAll = [&](auto &&firsts, auto &&seconds) {
    for (auto [first, second] : llvm::zip(firsts, seconds))
      tie(first, second);
  };
  if (auto op = dyn_cast<DestinationStyleOpInterface>(any))
    tieAll(op.getDpsInits(), op->getResults());
  llvm::TypeSwitch<Operation *>(any)
      .Case([&](linalg::LinalgOp op) { tieLoops(op); })
      .Case([&](linalg::SoftmaxOp op) { tie(op.getInput(), op.getOutput()); })
      .Case([&](ShapedDimOpInterface op) {
        std::optional<int64_t> dim = getConstantIntValue(op.getDimension());
        if (dim &&
            size_t(*dim) < getShape(op.getShapedValue().getType()).size())
          equal.unionSets({op->getResult(0), kScalar},
                          {op.getShapedValue(), *dim});
      })
      .Case<memref::AllocOp, tensor::EmptyOp>([&](auto op) {
        ValueRange sizes = op.getDynamicSizes();
        for (auto [dim, size] : llvm::enumerate(op.getType().getShape()))
          if (ShapedType::isDynamic(size))
            equal.unionSets(
                Size(op, dim),
                {sizes[op.getType().getDynamicDimIndex(dim)], kScalar});
      })
      .Case([&](tensor::ExpandShapeOp op) {
        tieGroups(op.getSrc(), op, op.getReassociationIndices(),
                  /*isSplit=*/true);
      })
      .Case([&](tensor::CollapseShapeOp op) {
        tieGroups(op, op.getSrc(), op.getReassociationIndices(),
                  /*isSplit=*/false);
      })
      .Case([&](tensor::ConcatOp op) {
        for (Value part : op.getInputs())
          for (int64_t dim : llvm::seq(op.getRank()))
            if (dim != int64_t(op.getDim()))
              equal.unionSets({part, dim}, {op, dim});
      })
      .Case([&](cf::AssertOp op) {
        if (auto test = op.getArg().getDefiningOp<arith::CmpIOp>();
            test && test.getPredicate() == arith::CmpIPredicate::eq)
          tie(test.getLhs(), test.getRhs());
      })
      .Case<arith::IndexCastOp, memref::CastOp, tensor::CastOp>(
          [&](Operation *op) { tie(op->getOperand(0), op->getResult(0)); })
      .Case([&](CallOpInterface op) {
        auto callee = dyn_cast_if_present<FunctionOpInterface>(
            op.resolveCallableInTable(&symbols));
        if (!callee || callee.isExternal())
          return;
        tieAll(op.getArgOperands(), callee.getArguments());
        if (callee.getFunctionBody().hasOneBlock())
          tieAll(op->getResults(),
                 callee.front().getTerminator()->getOperands());
      })
      .Default([&](Operation *op) {
        for (Value operand : op->getOperands())
          if (op->hasTrait<OpTrait::Elementwise>() &&
              isa<TensorType>(operand.getType()))
            tie(operand, op->getResult(0));
      });
}

SmallVector<SmallVector<int64_t>> laneflow::chooseShapes(ModuleOp module,
                                                         FunctionType type,
                                                         int64_t size,
                                                         bool differ) {
  auto shapes = llvm::map_to_vector(type.getInputs(), [](Type input) {
    return SmallVector<int64_t>(getShape(input));
  });
  if (llvm::all_of(shapes, ShapedType::isStaticShape))
    return shapes;
  Ties ties;
  ValueRange parameters;
  module.walk([&](Operation *op) {
    ties.study(op);
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (!function || function.getFunctionType() != type ||
        function.isExternal())
      return;
    if (parameters.empty())
      parameters = function.getArguments();
    for (auto [first, own] : llvm::zip(parameters, function.getArguments()))
      ties.tie(first, own);
  });

  DenseMap<Size, int64_t> chosen;
  auto choose = [&](Size leader) {
    // A helper that is called with several sizes ties them all, and says
    // nothing.
    llvm::SmallSetVector<int64_t, 2> fixed;
    int64_t divisor = 1;
    for (Size member : ties.equal.members(leader)) {
      if (std::optional<int64_t> number = getFixed(member))
        fixed.insert(*number);
      divisor = std::lcm(divisor, ties.divisors.lookup_or(member, 1));
    }
    int64_t own = size + (differ ? 2 * int64_t(chosen.size() % 4) : 0);
    return fixed.size() == 1 ? fixed[0]
                             : llvm::divideCeilSigned(own, divisor) * divisor;
  };
  for (auto [number, shape] : llvm::enumerate(shapes)) {
    for (auto [dim, each] : llvm::enumerate(shape)) {
      if (ShapedType::isStatic(each))
        continue;
      each = size;
      if (parameters.empty())
        continue;
      Size leader =
          ties.equal.getOrInsertLeaderValue(Size(parameters[number], dim));
      if (!chosen.contains(leader))
        chosen.try_emplace(leader, choose(leader));
      each = chosen[leader];
    }
  }
  return shapes;
}
