//===- Linalg.cpp - Linalg in exact arithmetic ----------------------------===//

#include "Rounding.h"
#include "Tensors.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::reference;

Value TensorInterpreter::lend(Value wide, Type type) {
  Value narrowed = narrow(wide, type);
  if (narrowed != wide)
    lent[narrowed] = wide;
  return narrowed;
}

Value TensorInterpreter::getExact(Value value) {
  Value wide = lent.lookup(value);
  return wide ? wide : widen(value);
}

Value TensorInterpreter::gather(Value tensor, ValueRange point) {
  return choose(
      contains(tensor, point), [&] { return at(tensor, point); },
      [&]() -> Value {
        Type type = getWide(getElementTypeOrSelf(tensor));
        if (isa<ComplexType>(type))
          return complex::CreateOp::create(*this, type, real(0), real(0));
        Type signless = type.isInteger()
                            ? getIntegerType(type.getIntOrFloatBitWidth())
                            : type;
        return retype(arith::ConstantOp::create(*this, getZeroAttr(signless)),
                      type);
      });
}

/// Replaces an op of a body, if it can do without rounding its operands.
void TensorInterpreter::makeExact(Operation *op) {
  InsertionGuard guard(*this);
  setInsertionPoint(op);
  auto getOperands = [&] {
    return llvm::map_to_vector<6>(op->getOperands(),
                                  [&](Value each) { return getExact(each); });
  };
  Type from = op->getNumOperands() ? op->getOperand(0).getType() : Type(),
       to = op->getNumResults() ? op->getResult(0).getType() : Type();
  Point results;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    results = {gather(extract.getTensor(), extract.getIndices())};
  } else if (hasWideForm(op)) {
    results = computeWide(op, getOperands());
  } else if (isa<arith::ExtFOp>(op) && getWide(to).isF64()) {
    results = getOperands();
  } else if (isa<arith::TruncFOp>(op) && getWide(from).isF64() &&
             to.getIntOrFloatBitWidth() >= 16) {
    Value moved =
        callHook(kCastHook, {getOperands()[0], format(from), format(to)});
    return op->setOperand(0, narrow(moved, from));
  } else if (isa<func::CallOp>(op) &&
             llvm::none_of(op->getResultTypes(), getTensorStandIn)) {
    for (OpOperand &operand : op->getOpOperands())
      if (getTensorStandIn(operand.get().getType()))
        operand.set(take(operand));
    return;
  } else if (llvm::any_of(op->getOperandTypes(), getTensorStandIn) ||
             llvm::any_of(op->getResultTypes(), getTensorStandIn)) {
    TensorInterpreter inner(op, precision, lastUses);
    inner.symbols = symbols;
    hasFailed |= failed(inner.interpret(op));
    if (!hasFailed)
      op->erase();
    return;
  } else {
    return;
  }
  for (auto [result, wide] : llvm::zip(op->getResults(), results))
    result.replaceAllUsesWith(lend(wide, result.getType()));
  op->erase();
}

IRMapping TensorInterpreter::runBody(Block &body, ValueRange arguments,
                                     ArrayRef<Operation *> skipped) {
  IRMapping mapping;
  for (auto [parameter, wide] : llvm::zip(body.getArguments(), arguments))
    if (wide)
      mapping.map(parameter, lend(wide, parameter.getType()));
  SmallVector<Operation *> ops;
  SmallVector<Value> defined;
  for (Operation &op : body.without_terminator()) {
    if (llvm::is_contained(skipped, &op))
      continue;
    clone(op, mapping)->walk([&](Operation *each) { ops.push_back(each); });
    llvm::append_range(defined, op.getResults());
  }
  // Its operands follow the values through their replacements.
  auto holder = UnrealizedConversionCastOp::create(
      *this, getIndexType(), llvm::map_to_vector(defined, [&](Value each) {
        return mapping.lookup(each);
      }));
  for (Operation *op : ops) {
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      index.replaceAllUsesWith(loops[index.getDim()]);
      index.erase();
    } else {
      makeExact(op);
    }
  }
  mapping.map(defined, holder.getInputs());
  holder.erase();
  return mapping;
}

Value TensorInterpreter::evaluate(Block &body, ValueRange arguments) {
  return getExact(runBody(body, arguments)
                      .lookupOrDefault(body.getTerminator()->getOperand(0)));
}

Point TensorInterpreter::applyMap(AffineMap map, ValueRange point) {
  return llvm::map_to_vector<6>(map.getResults(), [&](AffineExpr index) {
    return affine::expandAffineExpr(*this, getLoc(), index, point, {});
  });
}

/// Also requires that each operand is as large as the loops need.
Point TensorInterpreter::getLoopSizes(linalg::LinalgOp op) {
  Point sizes(op.getNumLoops());
  auto forEachDim = [&](function_ref<void(AffineExpr, Value)> visit) {
    for (OpOperand &operand : op->getOpOperands())
      if (isa<TensorType, MemRefType>(operand.get().getType()))
        for (auto [index, size] :
             llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                       getSizes(operand.get())))
          visit(index, size);
  };
  StringRef mismatch = "the sizes of a linalg op's operands do not match";
  forEachDim([&](AffineExpr index, Value size) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop && sizes[loop.getPosition()])
      require(
          compare(arith::CmpIPredicate::eq, sizes[loop.getPosition()], size),
          mismatch);
    else if (loop)
      sizes[loop.getPosition()] = size;
  });
  if (!op.hasDynamicShape())
    return sizes;
  Point last;
  Value runs = always();
  for (Value size : sizes) {
    last.push_back(sub(size, constant(1)));
    runs = both(runs, below(constant(0), size));
  }
  forEachDim([&](AffineExpr index, Value size) {
    if (!isa<AffineDimExpr>(index))
      require(
          createOrFold<arith::SelectOp>(
              runs,
              below(affine::expandAffineExpr(*this, getLoc(), index, last, {}),
                    size),
              always()),
          mismatch);
  });
  return sizes;
}

namespace {
/// An output that is its initial value plus one term for each iteration.
struct Sum {
  Sum(linalg::LinalgOp op, unsigned output);
  explicit operator bool() const { return addition; }

  Operation *addition = nullptr, *product = nullptr;
  Value term;
};
} // namespace

Sum::Sum(linalg::LinalgOp op, unsigned output) {
  Value before = op.getRegionOutputArgs()[output];
  auto add = op.getBlock()
                 ->getTerminator()
                 ->getOperand(output)
                 .getDefiningOp<arith::AddFOp>();
  if (!add || !add->hasOneUse() || !before.hasOneUse() ||
      *before.user_begin() != add || !getWide(add.getType()).isF64())
    return;
  addition = add;
  term = add.getLhs() == before ? add.getRhs() : add.getLhs();
  if (auto mul = term.getDefiningOp<arith::MulFOp>();
      mul && mul->hasOneUse() && mul->getBlock() == op.getBlock())
    product = mul;
}

void TensorInterpreter::interpretLinalg(linalg::LinalgOp op) {
  Point sizes = getLoopSizes(op), targets;
  // The loops that no output depends on go innermost, and carry the outputs.
  SmallVector<unsigned> outer, inner;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    (llvm::any_of(op.getDpsInitsMutable(),
                  [&](OpOperand &init) {
                    return op.getMatchingIndexingMap(&init).isFunctionOfDim(
                        loop);
                  }) ||
             op.getNumDpsInits() == 0
         ? outer
         : inner)
        .push_back(loop);
  auto pick = [&](ArrayRef<unsigned> some) {
    return llvm::map_to_vector<6>(some,
                                  [&](unsigned loop) { return sizes[loop]; });
  };
  Value count = constant(1);
  for (Value size : pick(inner))
    count = mul(count, size);

  SmallVector<Sum> sums;
  SmallVector<Operation *> skipped;
  SmallVector<bool> isRead;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    isRead.push_back(!inner.empty() || op.payloadUsesValueFromOperand(&init));
    targets.push_back(
        !isa<TensorType>(init.get().getType()) ? init.get()
        : isRead.back() || !map.isPermutation()
            ? take(init)
            : allocate(init.get().getType(), getSizes(init.get())));
    Sum &sum = sums.emplace_back(op, sums.size());
    if (inner.empty())
      sum.addition = sum.product = nullptr;
    skipped.append({sum.addition, sum.product});
  }

  loops.assign(op.getNumLoops(), constant(0));
  auto locate = [&](OpOperand &operand) {
    return applyMap(op.getMatchingIndexingMap(&operand), loops);
  };
  auto step = [&](const Point &point, ValueRange carried) {
    for (auto [loop, index] : llvm::zip(inner, point))
      loops[loop] = index;
    Point arguments, next;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      if (op.isDpsInput(operand))
        arguments.push_back(op.payloadUsesValueFromOperand(operand)
                                ? at(operand->get(), locate(*operand))
                                : Value());
    SmallVector<ValueRange> states;
    for (auto [sum, reads] : llvm::zip(sums, isRead)) {
      states.push_back(carried.take_front(sum ? 2 : reads));
      carried = carried.drop_front(states.back().size());
      arguments.push_back(!sum && reads ? states.back()[0] : Value());
    }
    IRMapping mapping = runBody(*op.getBlock(), arguments, skipped);
    auto get = [&](Value value) {
      return getExact(mapping.lookupOrDefault(value));
    };
    for (auto [sum, state, yielded] : llvm::zip(
             sums, states, op.getBlock()->getTerminator()->getOperands())) {
      if (!sum)
        next.push_back(get(yielded));
      else
        next.append(addTerm(state, !sum.product
                                       ? get(sum.term)
                                       : exact<arith::MulFOp>(
                                             get(sum.product->getOperand(0)),
                                             get(sum.product->getOperand(1)))));
    }
    return next;
  };
  auto getTermBits = [&](const Sum &sum) {
    if (!sum.product)
      return 0;
    Value factor = sum.product->getOperand(0);
    auto extension = factor.getDefiningOp<arith::ExtFOp>();
    return std::min<int>(
        getProductBits(extension ? extension.getIn().getType()
                                 : factor.getType()),
        int(cast<FloatType>(factor.getType()).getFPMantissaWidth()));
  };

  forEach(pick(outer), [&](const Point &point) {
    for (auto [loop, index] : llvm::zip(outer, point))
      loops[loop] = index;
    Point firsts;
    SmallVector<Point> places;
    for (auto [init, target, sum, reads] :
         llvm::zip(op.getDpsInitsMutable(), targets, sums, isRead)) {
      places.push_back(locate(init));
      if (sum)
        firsts.append(startSum(at(target, places.back())));
      else if (reads)
        firsts.push_back(at(target, places.back()));
    }
    Point all = carry(pick(inner), firsts, step);
    ArrayRef<Value> lasts = all;
    for (auto [place, target, sum] : llvm::zip(places, targets, sums)) {
      put(sum ? finishSum(lasts, count, sum.term.getType(), getTermBits(sum))
              : lasts.front(),
          target, place);
      lasts = lasts.drop_front(sum ? 2 : 1);
    }
  });
  for (OpResult result : op->getResults())
    replace(result, targets[op.getTiedOpOperand(result)->getOperandNumber() -
                            op.getNumDpsInputs()]);
}

void TensorInterpreter::interpretSoftmax(linalg::SoftmaxOp op) {
  Value x = op.getInput();
  Type type = getElementTypeOrSelf(x);
  Point rows = getSizes(x);
  Value target = op->getNumResults() ? allocate(op.getOutput().getType(), rows)
                                     : Value(op.getOutput());
  Value length = std::exchange(rows[op.getDimension()], constant(1));
  forEach(rows, [&](Point point) {
    auto sweep = [&](ValueRange firsts,
                     function_ref<Point(Value, ValueRange)> body) {
      return carry(length, firsts, [&](const Point &index, ValueRange before) {
        point[op.getDimension()] = index[0];
        return body(at(x, point), before);
      });
    };
    Value most = sweep(real(-INFINITY), [&](Value each, ValueRange before) {
      return Point{exact<arith::MaximumFOp>(before[0], each)};
    })[0];
    auto getPower = [&](Value each) {
      Value shifted = round(exact<arith::SubFOp>(each, most), type, kUnbounded);
      return round(exact<math::ExpOp>(shifted), type,
                   kUnbounded | kApproximate);
    };
    Point sum = sweep(startSum(real(0)), [&](Value each, ValueRange before) {
      return addTerm(before, getPower(each));
    });
    Value total = finishSum(sum, length, type, 0, kUnbounded);
    sweep({}, [&](Value each, ValueRange) {
      put(round(exact<arith::DivFOp>(getPower(each), total), type), target,
          point);
      return Point();
    });
  });
  if (op->getNumResults())
    replace(op->getResult(0), target);
}

/// A pack, or an unpack.
template <typename OpT>
void TensorInterpreter::interpretRelayout(OpT op) {
  constexpr bool kPacks = std::is_same_v<OpT, linalg::PackOp>;
  Value target = take(op.getDestMutable()),
        packed = kPacks ? target : getBuffer(op.getSource()),
        plain = kPacks ? getBuffer(op.getSource()) : target;
  Point sizes = getSizes(packed);
  size_t rank = getSizes(plain).size();
  if constexpr (!kPacks) {
    Point covered(sizes.begin(), sizes.begin() + rank);
    if (!op.getOuterDimsPerm().empty())
      applyPermutationToVector(covered,
                               invertPermutationVector(op.getOuterDimsPerm()));
    for (auto [tile, dim] : llvm::enumerate(op.getInnerDimsPos()))
      covered[dim] = mul(covered[dim], sizes[rank + tile]);
    for (auto [size, most] : llvm::zip(getSizes(plain), covered))
      require(compare(arith::CmpIPredicate::sle, size, most),
              "the tiles of an unpack do not cover its result");
  }
  forEach(sizes, [&](const Point &point) {
    Point whole(point.begin(), point.begin() + rank);
    if (!op.getOuterDimsPerm().empty())
      applyPermutationToVector(whole,
                               invertPermutationVector(op.getOuterDimsPerm()));
    for (auto [tile, dim] : llvm::enumerate(op.getInnerDimsPos()))
      whole[dim] = add(mul(whole[dim], sizes[rank + tile]), point[rank + tile]);
    Value exists = contains(plain, whole);
    if constexpr (kPacks) {
      if (!op.getPaddingValue())
        require(exists, "the tiles of a pack do not divide its source");
      put(!op.getPaddingValue()
              ? at(plain, whole)
              : choose(
                    exists, [&] { return at(plain, whole); },
                    [&] { return widen(op.getPaddingValue()); }),
          packed, point);
    } else {
      when(exists, [&] { put(at(packed, point), plain, whole); });
    }
  });
  replace(op->getResult(0), target);
}

void TensorInterpreter::interpretElementwise(Operation *op) {
  auto tensors = llvm::filter_to_vector(op->getOperands(), [](Value each) {
    return isa<TensorType>(each.getType());
  });
  Point sizes = getSizes(tensors.front());
  for (Value other : tensors)
    for (auto [size, own] : llvm::zip(sizes, getSizes(other)))
      require(compare(arith::CmpIPredicate::eq, size, own),
              "the sizes of an op's operands do not match");
  // Its form for one element, as a body.
  Block body;
  auto b = ImplicitLocOpBuilder(getLoc(), getContext());
  b.setInsertionPointToEnd(&body);
  for (Value operand : op->getOperands())
    body.addArgument(getElementTypeOrSelf(operand), getLoc());
  Operation *scalar;
  if (isa<tensor::BitcastOp>(op)) {
    auto getSignless = [&](Type type) {
      return type.isInteger() ? getIntegerType(type.getIntOrFloatBitWidth())
                              : type;
    };
    auto cast = [&](Type type, Value value) {
      return UnrealizedConversionCastOp::create(b, type, value);
    };
    Value given = body.getArgument(0);
    Type wanted = getElementTypeOrSelf(op->getResult(0));
    scalar = cast(wanted,
                  arith::BitcastOp::create(
                      b, getSignless(wanted),
                      cast(getSignless(given.getType()), given).getResult(0)));
  } else {
    scalar = b.clone(*op);
    scalar->setOperands(body.getArguments());
    for (Value result : scalar->getResults())
      result.setType(getElementTypeOrSelf(result));
  }
  Operation *exit = linalg::YieldOp::create(b, scalar->getResult(0));
  for (OpResult result : op->getResults()) {
    exit->setOperand(0, scalar->getResult(result.getResultNumber()));
    define(result, sizes, [&](const Point &point) {
      return evaluate(body,
                      llvm::map_to_vector(op->getOperands(), [&](Value each) {
                        return at(each, point);
                      }));
    });
  }
}

bool TensorInterpreter::interpretLinalgOp(Operation *any) {
  if (auto op = dyn_cast<linalg::LinalgOp>(any))
    interpretLinalg(op);
  else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(any))
    interpretSoftmax(softmax);
  else if (auto pack = dyn_cast<linalg::PackOp>(any))
    interpretRelayout(pack);
  else if (auto unpack = dyn_cast<linalg::UnPackOp>(any))
    interpretRelayout(unpack);
  else if (any->hasTrait<OpTrait::Elementwise>() ||
           isa<tensor::BitcastOp, UnrealizedConversionCastOp>(any))
    interpretElementwise(any);
  else
    return false;
  callHook(kBeatHook, {}, /*returns=*/false);
  return true;
}
