//===- Tiles.cpp - Tile ops as loops over buffers -------------------------===//

#include "Tiles.h"
#include "NarrowFloats.h"
#include "Reference.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::reference;

Type reference::getStandIn(Type type) {
  Type index = IndexType::get(type.getContext());
  if (auto vector = dyn_cast<VectorType>(type))
    return MemRefType::get(vector.getShape(), vector.getElementType());
  if (auto descriptor = dyn_cast<xegpu::TensorDescType>(type))
    return descriptor.isScattered()
               ? MemRefType::get(descriptor.getShape(), index)
               : MemRefType::get(1 + 3 * descriptor.getRank(), index);
  return isa<xegpu::MemDescType>(type) ? index : Type();
}

static ArrayRef<int64_t> getShape(Value value) {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  return shaped ? shaped.getShape() : ArrayRef<int64_t>();
}

Value TileInterpreter::toValue(OpFoldResult mixed) {
  auto value = dyn_cast<Value>(mixed);
  return value ? value : constant(*getConstantIntValue(mixed));
}

/// Values keep their types until all ops are interpreted, so casts bridge the
/// two.
Value TileInterpreter::retype(Value value, Type type) {
  return value.getType() == type
             ? value
             : UnrealizedConversionCastOp::create(*this, type, value)
                   .getResult(0);
}

Value TileInterpreter::choose(Value condition, function_ref<Value()> ifTrue,
                              function_ref<Value()> ifFalse) {
  auto arm = [this](function_ref<Value()> body) {
    return [this, body](OpBuilder &, Location) {
      scf::YieldOp::create(*this, body());
    };
  };
  return scf::IfOp::create(*this, condition, arm(ifTrue), arm(ifFalse))
      .getResult(0);
}

void TileInterpreter::when(Value condition, function_ref<void()> body) {
  scf::IfOp::create(*this, condition, [&](OpBuilder &, Location) {
    body();
    scf::YieldOp::create(*this);
  });
}

Value TileInterpreter::at(Value tile, ValueRange point) {
  Type standIn = getStandIn(tile.getType());
  return standIn
             ? memref::LoadOp::create(*this, retype(tile, standIn),
                                      point.take_front(getShape(tile).size()))
             : tile;
}

void TileInterpreter::forEach(ArrayRef<int64_t> shape,
                              function_ref<void(const Point &)> body) {
  Point zeros(shape.size(), constant(0)), ones(shape.size(), constant(1));
  Point ends = llvm::map_to_vector<6>(
      shape, [&](int64_t size) { return constant(size); });
  scf::buildLoopNest(
      *this, getLoc(), zeros, ends, ones,
      [&](OpBuilder &, Location, ValueRange point) { body(point); });
}

void TileInterpreter::replace(Value result, Value standIn) {
  result.replaceAllUsesWith(retype(standIn, result.getType()));
}

void TileInterpreter::define(Value result,
                             function_ref<Value(const Point &)> element) {
  auto type = cast_if_present<MemRefType>(getStandIn(result.getType()));
  if (!type)
    return replace(result, element({}));
  Value buffer = memref::AllocOp::create(*this, type);
  forEach(type.getShape(), [&](const Point &point) {
    memref::StoreOp::create(*this, element(point), buffer, point);
  });
  replace(result, buffer);
}

Value TileInterpreter::linearize(ValueRange point, ArrayRef<int64_t> shape) {
  Value position = constant(0);
  for (auto [index, size] : llvm::zip(point, shape))
    position = add(mul(position, constant(size)), index);
  return position;
}

Point TileInterpreter::delinearize(Value position, ArrayRef<int64_t> shape) {
  Point point(shape.size());
  for (auto [index, size] : llvm::reverse(llvm::zip(point, shape))) {
    index = arith::RemUIOp::create(*this, position, constant(size));
    position = arith::DivUIOp::create(*this, position, constant(size));
  }
  return point;
}

void TileInterpreter::interpretElementwise(Operation *op) {
  for (OpResult result : op->getResults()) {
    define(result, [&](const Point &point) -> Value {
      Point operands = llvm::map_to_vector<6>(
          op->getOperands(), [&](Value tile) { return at(tile, point); });
      if (isa<vector::FMAOp>(op))
        return math::FmaOp::create(*this, operands[0], operands[1],
                                   operands[2]);
      Operation *scalar = clone(*op);
      scalar->setOperands(operands);
      for (Value each : scalar->getResults())
        each.setType(getElementTypeOrSelf(each));
      return scalar->getResult(result.getResultNumber());
    });
  }
}

void TileInterpreter::interpretReduction(Operation *op,
                                         vector::CombiningKind kind, Value init,
                                         ArrayRef<int64_t> dims) {
  Value source = op->getOperand(0);
  SmallVector<int64_t> sorted(dims);
  llvm::sort(sorted);
  auto extents = llvm::map_to_vector(
      sorted, [&](int64_t dim) { return getShape(source)[dim]; });
  define(op->getResult(0), [&](const Point &kept) {
    auto getTerm = [&](Value position) {
      Point point = kept;
      for (auto [dim, index] :
           llvm::zip(sorted, delinearize(position, extents)))
        point.insert(point.begin() + dim, index);
      return at(source, point);
    };
    return scf::ForOp::create(
               *this, constant(init ? 0 : 1),
               constant(llvm::product_of(extents)), constant(1),
               init ? at(init, kept) : getTerm(constant(0)),
               [&](OpBuilder &, Location loc, Value position, ValueRange sum) {
                 scf::YieldOp::create(
                     *this, vector::makeArithReduction(*this, loc, kind, sum[0],
                                                       getTerm(position)));
               })
        .getResult(0);
  });
}

/// `source` spans the last dimensions of `dest`, and `offsets` are for the
/// first.
void TileInterpreter::interpretInsert(Value result, Value source, Value dest,
                                      ArrayRef<OpFoldResult> offsets) {
  define(result, [&](const Point &point) {
    SmallVector<int64_t> sizes(point.size() - getShape(source).size(), 1);
    llvm::append_range(sizes, getShape(source));
    Point inner = point;
    Value isInside = arith::ConstantIntOp::create(*this, 1, 1);
    for (auto [index, offset, size] : llvm::zip(inner, offsets, sizes)) {
      index = arith::SubIOp::create(*this, index, toValue(offset));
      isInside = both(isInside, below(index, constant(size)));
    }
    return choose(
        isInside,
        [&] {
          return at(source,
                    ValueRange(inner).take_back(getShape(source).size()));
        },
        [&] { return at(dest, point); });
  });
}

void TileInterpreter::interpretBitCast(Value result, Value source) {
  Type from = getElementTypeOrSelf(source), to = getElementTypeOrSelf(result);
  int64_t bits =
      std::lcm(from.getIntOrFloatBitWidth(), to.getIntOrFloatBitWidth());
  int64_t sources = bits / from.getIntOrFloatBitWidth(),
          targets = bits / to.getIntOrFloatBitWidth();
  define(result, [&](const Point &point) -> Value {
    Point index = point, group;
    Value first =
        mul(arith::DivUIOp::create(*this, point.back(), constant(targets)),
            constant(sources));
    for (int64_t i : llvm::seq(sources)) {
      index.back() = add(first, constant(i));
      group.push_back(at(source, index));
    }
    Value packed = vector::FromElementsOp::create(
        *this, VectorType::get(sources, from), group);
    packed =
        vector::BitCastOp::create(*this, VectorType::get(targets, to), packed);
    Value position =
        arith::RemUIOp::create(*this, point.back(), constant(targets));
    return vector::ExtractOp::create(*this, packed, OpFoldResult(position));
  });
}

bool TileInterpreter::interpretVectorOp(Operation *any) {
  using namespace vector;
  auto mask = [&](Value result, ArrayRef<OpFoldResult> bounds) {
    define(result, [&](const Point &point) {
      Value isSet = arith::ConstantIntOp::create(*this, 1, 1);
      for (auto [index, bound] : llvm::zip(point, bounds))
        isSet =
            both(isSet, arith::CmpIOp::create(*this, arith::CmpIPredicate::slt,
                                              index, toValue(bound)));
      return isSet;
    });
  };
  // Most ops just say where each element comes from.
  auto move = [&](Value result, function_ref<void(Point &)> toSource) {
    define(result, [&](Point point) {
      toSource(point);
      return at(any->getOperand(0), point);
    });
  };
  auto getOffsets = [&](ArrayAttr offsets) {
    return getAsIndexOpFoldResult(getContext(), getI64SubArray(offsets));
  };

  bool isKnown = true;
  llvm::TypeSwitch<Operation *>(any)
      .Case([&](StepOp op) {
        define(op, [](const Point &point) { return point[0]; });
      })
      .Case([&](ConstantMaskOp op) {
        mask(op, getAsIndexOpFoldResult(getContext(), op.getMaskDimSizes()));
      })
      .Case([&](CreateMaskOp op) {
        mask(op, getAsOpFoldResult(op.getOperands()));
      })
      .Case([&](TransposeOp op) {
        move(op, [&](Point &point) {
          applyPermutationToVector(
              point, invertPermutationVector(op.getPermutation()));
        });
      })
      .Case([&](BroadcastOp op) {
        move(op, [&](Point &point) {
          ArrayRef<int64_t> shape = getShape(op.getSource());
          point.erase(point.begin(), point.end() - shape.size());
          for (auto [index, size] : llvm::zip(point, shape))
            index = size == 1 ? constant(0) : index;
        });
      })
      .Case([&](ShapeCastOp op) {
        move(op, [&](Point &point) {
          point = delinearize(linearize(point, getShape(op)),
                              getShape(op.getSource()));
        });
      })
      .Case([&](ExtractOp op) {
        move(op, [&](Point &point) {
          for (auto [dim, index] : llvm::enumerate(op.getMixedPosition()))
            point.insert(point.begin() + dim, toValue(index));
        });
      })
      .Case([&](ExtractStridedSliceOp op) {
        move(op, [&](Point &point) {
          for (auto [index, offset] :
               llvm::zip(point, getOffsets(op.getOffsets())))
            index = add(index, toValue(offset));
        });
      })
      .Case([&](DeinterleaveOp op) {
        for (OpResult half : op->getResults())
          move(half, [&](Point &point) {
            point.back() = add(mul(point.back(), constant(2)),
                               constant(half.getResultNumber()));
          });
      })
      .Case([&](InterleaveOp op) {
        define(op, [&](Point point) -> Value {
          Point halves =
              delinearize(point.back(), {getShape(op).back() / 2, 2});
          point.back() = halves[0];
          return arith::SelectOp::create(*this, below(halves[1], constant(1)),
                                         at(op.getLhs(), point),
                                         at(op.getRhs(), point));
        });
      })
      .Case([&](InsertOp op) {
        interpretInsert(op, op.getValueToStore(), op.getDest(),
                        op.getMixedPosition());
      })
      .Case([&](InsertStridedSliceOp op) {
        interpretInsert(op, op.getValueToStore(), op.getDest(),
                        getOffsets(op.getOffsets()));
      })
      .Case([&](BitCastOp op) { interpretBitCast(op, op.getSource()); })
      .Case([&](MultiDimReductionOp op) {
        interpretReduction(op, op.getKind(), op.getAcc(),
                           op.getReductionDims());
      })
      .Case([&](ReductionOp op) {
        interpretReduction(op, op.getKind(), op.getAcc(), {0});
      })
      .Case([&](OuterProductOp op) {
        define(op, [&](const Point &point) {
          Value product = makeArithReduction(
              *this, getLoc(), CombiningKind::MUL,
              at(op.getLhs(), point.front()), at(op.getRhs(), point.back()));
          return op.getAcc()
                     ? makeArithReduction(*this, getLoc(), op.getKind(),
                                          product, at(op.getAcc(), point))
                     : product;
        });
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}

/// Any other op runs as it is, on real vectors.
LogicalResult TileInterpreter::interpretOnVectors(Operation *op) {
  auto isForeign = [](Type type) {
    return getStandIn(type) && !isa<VectorType>(type);
  };
  if (llvm::any_of(op->getOperandTypes(), isForeign) ||
      llvm::any_of(op->getResultTypes(), isForeign))
    return mlir::emitError(op->getLoc())
           << "the reference has no model of '" << op->getName()
           << "'; use laneflow run";
  auto getOrigin = [&](Value tile) {
    return Point(getShape(tile).size(), constant(0));
  };
  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (auto type = dyn_cast<VectorType>(operand.getType()))
      mapping.map(operand, vector::TransferReadOp::create(
                               *this, type, retype(operand, getStandIn(type)),
                               getOrigin(operand), std::nullopt));
  for (auto [result, value] :
       llvm::zip(op->getResults(), clone(*op, mapping)->getResults())) {
    Value standIn = value;
    if (Type type = getStandIn(result.getType())) {
      standIn = memref::AllocOp::create(*this, cast<MemRefType>(type));
      vector::TransferWriteOp::create(*this, value, standIn, getOrigin(result));
    }
    replace(result, standIn);
  }
  return success();
}

LogicalResult TileInterpreter::interpret(Operation *op) {
  SplatElementsAttr splat;
  if (matchPattern(op, m_Constant(&splat)))
    define(op->getResult(0), [&](const Point &) {
      return arith::ConstantOp::create(*this, splat.getSplatValue<TypedAttr>());
    });
  else if (op->hasTrait<OpTrait::Elementwise>())
    interpretElementwise(op);
  else if (!interpretVectorOp(op) && !interpretXeOp(op))
    return interpretOnVectors(op);
  return success();
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// Whether some XeGPU op in the function handles a whole tile, and none a
/// lane's part.
static std::optional<bool> worksOnTiles(Operation *function) {
  auto count = [](Value value) { return llvm::product_of(getShape(value)); };
  std::optional<bool> found;
  function->walk([&](Operation *op) {
    std::optional<bool> says =
        llvm::TypeSwitch<Operation *, std::optional<bool>>(op)
            .Case<xegpu::LoadNdOp, xegpu::StoreNdOp>([&](auto access) {
              return count(access.getValue()) >= count(access.getTensorDesc());
            })
            .Case([](xegpu::DpasOp dpas) {
              return dpas.getLhsType().getRank() > 1;
            })
            .Case([&](xegpu::LoadMatrixOp load) {
              return getShape(load).size() ==
                     getShape(load.getMemDesc()).size();
            })
            .Case<xegpu::LoadGatherOp, xegpu::StoreScatterOp,
                  xegpu::AtomicRMWOp>([&](auto access) {
              return count(access.getMask()) > 1 ? std::optional(true)
                                                 : std::nullopt;
            })
            .Default(std::nullopt);
    if (says && found != false)
      found = says;
  });
  return found;
}

/// All threads but the first of each team return at once.
static void keepOneThread(gpu::GPUFuncOp kernel, bool perSubgroup) {
  Block &entry = kernel.front();
  Block *rest = entry.splitBlock(entry.begin());
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), &entry);
  Value id = gpu::LaneIdOp::create(b, IntegerAttr());
  if (!perSubgroup)
    id = arith::OrIOp::create(
        b, id, gpu::SubgroupIdOp::create(b, b.getIndexType(), IntegerAttr()));
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, id,
                                        arith::ConstantIndexOp::create(b, 0));
  Block *exit = b.createBlock(&kernel.getBody(), kernel.getBody().end());
  gpu::ReturnOp::create(b);
  b.setInsertionPointToEnd(&entry);
  cf::CondBranchOp::create(b, isFirst, rest, exit);
}

static LogicalResult interpretFunction(FunctionOpInterface function) {
  SmallVector<Operation *> ops;
  SmallVector<Value> passed;
  function.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(passed, block.getArguments());
    auto select = dyn_cast<arith::SelectOp>(op);
    if (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() ||
        isa<CallOpInterface, UnrealizedConversionCastOp>(op) ||
        (select && !isa<VectorType>(select.getCondition().getType())))
      llvm::append_range(passed, op->getResults());
    else if (llvm::any_of(op->getOperandTypes(), getStandIn) ||
             llvm::any_of(op->getResultTypes(), getStandIn))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (failed(TileInterpreter(op->getLoc(), op).interpret(op)))
      return failure();
    op->erase();
  }

  function.walk([&](UnrealizedConversionCastOp cast) {
    llvm::append_range(passed, cast.getResults());
  });
  auto convert = [](Type type) {
    return getStandIn(type) ? getStandIn(type) : type;
  };
  for (Value value : passed)
    value.setType(convert(value.getType()));
  function.setType(function.cloneTypeWith(
      llvm::map_to_vector(function.getArgumentTypes(), convert),
      llvm::map_to_vector(function.getResultTypes(), convert)));
  function.walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() == cast.getResultTypes()) {
      cast.replaceAllUsesWith(cast.getInputs());
      cast.erase();
    }
  });
  return success();
}

LogicalResult laneflow::computeOnWholeTiles(gpu::GPUModuleOp module,
                                            bool perSubgroup) {
  module.getContext()
      ->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect,
                    math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                    ub::UBDialect, vector::VectorDialect>();
  carryTF32AsF32(module);

  // Functions that call each other pass tiles in the same form.
  llvm::EquivalenceClasses<Operation *> groups;
  SymbolTable symbols(module);
  for (auto function : module.getOps<FunctionOpInterface>()) {
    groups.insert(function);
    function.walk([&](func::CallOp call) {
      groups.unionSets(function, symbols.lookup(call.getCallee()));
    });
  }
  DenseMap<Operation *, bool> isTileGroup;
  for (auto function : module.getOps<FunctionOpInterface>())
    if (std::optional<bool> says = worksOnTiles(function))
      isTileGroup.try_emplace(groups.getLeaderValue(function), true)
          .first->second &= *says;

  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (!isTileGroup.lookup(groups.getLeaderValue(function)) ||
        function.isExternal())
      continue;
    if (failed(interpretFunction(function)))
      return failure();
    if (auto kernel = dyn_cast<gpu::GPUFuncOp>(*function);
        kernel && kernel.isKernel())
      keepOneThread(kernel, perSubgroup);
  }
  return success();
}
