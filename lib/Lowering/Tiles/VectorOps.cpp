//===- VectorOps.cpp - Ops that stay within a thread ----------------------===//

#include "Distribution.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

using Element = SmallVector<int64_t, 4>;

void Distribution::define(Value tile,
                          function_ref<Value(ArrayRef<int64_t>)> compute) {
  if (!isTile(tile.getType())) {
    Value scalar = compute({});
    if (isa<VectorType>(tile.getType()))
      scalar = vector::BroadcastOp::create(b, tile.getType(), scalar);
    return tile.replaceAllUsesWith(scalar);
  }
  Layout layout = getLayout(tile);
  set(tile, llvm::map_to_vector<6>(
                llvm::seq(layout.getNumRegisters()), [&](int64_t number) {
                  return compute(layout.getRegisterOffsets(number));
                }));
}

void Distribution::defineByIndex(Value tile,
                                 function_ref<Value(ArrayRef<Index>)> compute) {
  SmallVector<Index, 4> origin = getOrigin(getLayout(tile));
  define(tile, [&](ArrayRef<int64_t> offsets) {
    SmallVector<Index, 4> index;
    for (auto [first, offset] : llvm::zip(origin, offsets))
      index.push_back(b.add(first, offset));
    return compute(index);
  });
}

/// A scalar, or a vector of rank 0, has the same value at every element.
Value Distribution::at(Value tile, ArrayRef<int64_t> element) {
  if (isTile(tile.getType()))
    return get(tile)[getLayout(tile).getRegister(element)];
  if (isa<VectorType>(tile.getType()))
    return vector::ExtractOp::create(b, tile, ArrayRef<int64_t>());
  return tile;
}

void Distribution::distributeElementwise(Operation *op) {
  SmallVector<Registers, 1> results(op->getNumResults());
  for (size_t number : llvm::seq(get(getPorts(op).front().value).size())) {
    Operation *scalar = b.clone(*op);
    scalar->setDiscardableAttrs(ArrayRef<NamedAttribute>());
    for (OpOperand &operand : scalar->getOpOperands())
      if (isTile(operand.get().getType()))
        operand.set(get(operand.get())[number]);
    for (auto [result, list] : llvm::zip(scalar->getResults(), results)) {
      result.setType(getElementTypeOrSelf(result.getType()));
      list.push_back(result);
    }
    // This one has no scalar form.
    if (isa<vector::FMAOp>(op)) {
      results[0].back() =
          math::FmaOp::create(b, scalar->getOperand(0), scalar->getOperand(1),
                              scalar->getOperand(2));
      scalar->erase();
    }
  }
  for (auto [result, list] : llvm::zip(op->getResults(), results))
    set(result, list);
}

void Distribution::distributeConstant(arith::ConstantOp op) {
  auto type = cast<VectorType>(op.getType());
  if (auto splat = dyn_cast<SplatElementsAttr>(op.getValue())) {
    Value scalar =
        arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
    return define(op, [&](ArrayRef<int64_t>) { return scalar; });
  }

  // Each thread reads its own elements from a table.
  Type element = type.getElementType();
  IntegerType bits = getStorageType(element);
  SmallVector<APInt> values;
  for (Attribute value :
       cast<ElementsAttr>(op.getValue()).getValues<Attribute>()) {
    auto real = dyn_cast<FloatAttr>(value);
    values.push_back((real ? real.getValue().bitcastToAPInt()
                           : cast<IntegerAttr>(value).getValue())
                         .zextOrTrunc(bits.getWidth()));
  }
  auto tableType = MemRefType::get(type.getNumElements(), bits);
  StringAttr name =
      addGlobal("table", tableType,
                DenseElementsAttr::get(
                    RankedTensorType::get(tableType.getShape(), bits), values));
  Value table = memref::GetGlobalOp::create(b, tableType, name);
  defineByIndex(op, [&](ArrayRef<Index> index) {
    Index position = b.constant(0);
    for (auto [digit, size] : llvm::zip(index, type.getShape()))
      position = b.add(b.mul(position, size), digit);
    return fromStorage(b, memref::LoadOp::create(b, table, b.value(position)),
                       element);
  });
}

void Distribution::distributeMask(Value mask, ArrayRef<OpFoldResult> bounds) {
  defineByIndex(mask, [&](ArrayRef<Index> index) {
    Value inside;
    for (auto [digit, bound, size] :
         llvm::zip(index, bounds, getTileShape(mask)))
      if (getConstantIntValue(bound) < size)
        inside =
            b.both(inside, b.compare(arith::CmpIPredicate::slt, digit, bound));
    return b.materialize(inside);
  });
}

/// Every thread holds all of the indexed dimensions, so a position known only
/// at run time selects among registers.
void Distribution::distributeExtract(vector::ExtractOp op) {
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  auto pick = [&](auto &self, Element element, size_t dim) -> Value {
    if (dim == position.size())
      return at(op.getSource(), element);
    std::optional<int64_t> known = getConstantIntValue(position[dim]);
    int64_t size = op.getSourceVectorType().getDimSize(dim);
    element[dim] = std::clamp<int64_t>(known.value_or(0), 0, size - 1);
    Value picked = self(self, element, dim + 1);
    while (!known && ++element[dim] < size) {
      Value candidate = self(self, element, dim + 1);
      picked =
          b.select(b.equal(position[dim], element[dim]), candidate, picked);
    }
    return picked;
  };
  define(op, [&](ArrayRef<int64_t> rest) {
    Element element(position.size());
    llvm::append_range(element, rest);
    return pick(pick, element, 0);
  });
}

void Distribution::distributeInsert(vector::InsertOp op) {
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  define(op, [&](ArrayRef<int64_t> element) {
    Value isHit;
    for (auto [wanted, index] : llvm::zip(position, element))
      isHit = b.both(isHit, b.equal(wanted, index));
    Value inserted =
        at(op.getValueToStore(), element.drop_front(position.size()));
    return b.select(isHit, inserted, at(op.getDest(), element));
  });
}

/// The narrow elements of one wide element are consecutive registers.
void Distribution::distributeBitCast(vector::BitCastOp op) {
  Type element = op.getResultVectorType().getElementType();
  ArrayRef<Value> source = get(op.getSource());
  size_t total = getLayout(op).getNumRegisters();
  size_t groups = std::gcd(source.size(), total);
  Registers result;
  for (size_t size = source.size() / groups; !source.empty();
       source = source.drop_front(size)) {
    Value packed = vector::FromElementsOp::create(
        b, VectorType::get(size, source[0].getType()), source.take_front(size));
    packed = vector::BitCastOp::create(
        b, VectorType::get(total / groups, element), packed);
    llvm::append_range(result,
                       vector::ToElementsOp::create(b, packed).getResults());
  }
  set(op, result);
}

/// An op without a rule runs as it is, on whole tiles.
LogicalResult Distribution::distributeWhole(Operation *op) {
  bool isWhole = !isa<CallOpInterface>(op) && op->getNumRegions() == 0 &&
                 llvm::all_of(getPorts(op), [&](const Port &port) {
                   auto type = dyn_cast<VectorType>(port.value.getType());
                   return type && getLayout(port.value).getNumRegisters() ==
                                      type.getNumElements();
                 });
  if (!isWhole)
    return emitError(op->getLoc())
           << "cannot distribute '" << op->getName() << "' over lanes; "
           << (isa<CallOpInterface>(op)
                   ? "a function that takes or returns tiles needs a body"
                   : "lower it to arith, math, vector or xegpu ops first");

  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (isTile(operand.getType()))
      mapping.map(operand, vector::FromElementsOp::create(b, operand.getType(),
                                                          get(operand)));
  auto effects = getEffectsRecursively(op);
  bool writes = !effects || llvm::any_of(*effects, [](const auto &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect());
  });
  if (writes && op->getNumResults() != 0)
    return emitError(op->getLoc()) << "cannot run '" << op->getName()
                                   << "' once for all threads, as it writes "
                                      "and also has results; use an xegpu op";
  b.when(writes ? isOwner(getLayout(getPorts(op).front().value)) : Value(),
         [&] { b.clone(*op, mapping); });
  for (Value result : op->getResults()) {
    if (isTile(result.getType()))
      set(result,
          vector::ToElementsOp::create(b, mapping.lookup(result)).getResults());
    else
      result.replaceAllUsesWith(mapping.lookup(result));
  }
  return success();
}

LogicalResult Distribution::distributeVectorOp(Operation *any) {
  using namespace vector;
  if (auto op = dyn_cast<MultiDimReductionOp>(any))
    return distributeReduction(op, op.getKind(), op.getAcc(),
                               op.getReductionDims());
  if (auto op = dyn_cast<ReductionOp>(any))
    return distributeReduction(op, op.getKind(), op.getAcc(), {0});

  LogicalResult result = success();
  llvm::TypeSwitch<Operation *>(any)
      .Case([&](arith::ConstantOp op) { distributeConstant(op); })
      .Case([&](ub::PoisonOp op) {
        Value zero = arith::ConstantOp::create(
            b, b.getZeroAttr(getElementTypeOrSelf(op.getType())));
        define(op, [&](ArrayRef<int64_t>) { return zero; });
      })
      .Case([&](StepOp op) {
        defineByIndex(op,
                      [&](ArrayRef<Index> index) { return b.value(index[0]); });
      })
      .Case([&](ConstantMaskOp op) {
        distributeMask(
            op, getAsIndexOpFoldResult(b.getContext(), op.getMaskDimSizes()));
      })
      .Case([&](CreateMaskOp op) {
        distributeMask(op, getAsOpFoldResult(op.getOperands()));
      })
      .Case([&](TransposeOp op) {
        SmallVector<int64_t> inverse =
            invertPermutationVector(op.getPermutation());
        define(op, [&](ArrayRef<int64_t> element) {
          return at(op.getVector(), applyPermutation(element, inverse));
        });
      })
      .Case([&](BroadcastOp op) {
        ArrayRef<int64_t> shape = isTile(op.getSourceType())
                                      ? getTileShape(op.getSource())
                                      : ArrayRef<int64_t>();
        define(op, [&](ArrayRef<int64_t> element) {
          Element source(element.take_back(shape.size()));
          for (auto [index, size] : llvm::zip(source, shape))
            index %= size;
          return at(op.getSource(), source);
        });
      })
      .Case([&](ShapeCastOp op) {
        // Registers are in row-major order on both sides.
        Value source = op.getSource();
        size_t next = 0;
        define(op, [&](ArrayRef<int64_t>) {
          return isTile(source.getType()) ? get(source)[next++]
                                          : at(source, {});
        });
      })
      .Case([&](BitCastOp op) { distributeBitCast(op); })
      .Case([&](InterleaveOp op) {
        define(op, [&](ArrayRef<int64_t> element) {
          Element source(element);
          source.back() /= 2;
          return at(op->getOperand(element.back() % 2), source);
        });
      })
      .Case([&](DeinterleaveOp op) {
        for (OpResult half : op->getResults())
          define(half, [&](ArrayRef<int64_t> element) {
            Element source(element);
            source.back() = source.back() * 2 + half.getResultNumber();
            return at(op.getSource(), source);
          });
      })
      .Case([&](ExtractOp op) { distributeExtract(op); })
      .Case([&](InsertOp op) { distributeInsert(op); })
      .Case([&](ExtractStridedSliceOp op) {
        SmallVector<int64_t> offsets = getI64SubArray(op.getOffsets());
        define(op, [&](ArrayRef<int64_t> element) {
          Element source(element);
          for (auto [index, offset] : llvm::zip(source, offsets))
            index += offset;
          return at(op.getSource(), source);
        });
      })
      .Case([&](InsertStridedSliceOp op) {
        SmallVector<int64_t> offsets = getI64SubArray(op.getOffsets());
        ArrayRef<int64_t> shape = op.getSourceVectorType().getShape();
        Element sizes(offsets.size() - shape.size(), 1);
        llvm::append_range(sizes, shape);
        define(op, [&](ArrayRef<int64_t> element) {
          Element source(element);
          for (auto [index, offset, size] : llvm::zip(source, offsets, sizes))
            if (index -= offset; index < 0 || index >= size)
              return at(op.getDest(), element);
          return at(op.getValueToStore(),
                    ArrayRef(source).take_back(shape.size()));
        });
      })
      .Case([&](OuterProductOp op) {
        define(op, [&](ArrayRef<int64_t> element) {
          Value lhs = at(op.getLhs(), element.front());
          Value product =
              makeArithReduction(b, op.getLoc(), CombiningKind::MUL, lhs,
                                 at(op.getRhs(), element.back()));
          return op.getAcc()
                     ? makeArithReduction(b, op.getLoc(), op.getKind(), product,
                                          at(op.getAcc(), element))
                     : product;
        });
      })
      .Default([&](Operation *op) {
        if (op->hasTrait<OpTrait::Elementwise>() &&
            getPorts(op).front().operand)
          distributeElementwise(op);
        else
          result = distributeWhole(op);
      });
  return result;
}
