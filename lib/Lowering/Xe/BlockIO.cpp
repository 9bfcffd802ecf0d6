//===- BlockIO.cpp - Block loads, stores and prefetches -------------------===//
//
// An access uses block instructions if they give the lanes what the layout
// wants and the memory meets their restrictions, and otherwise moves one masked
// element at a time. If the restrictions cannot be decided here, the kernel has
// both forms and decides as it runs.
//
//===----------------------------------------------------------------------===//

#include "Threads/Threads.h"
#include "XeDistribution.h"
#include "laneflow/Dataflow/Budget.h"

#include "mlir/Dialect/LLVMIR/XeVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

Surface XeDistribution::readDescriptor(Value descriptor,
                                       ArrayRef<OpFoldResult> offsets) {
  auto type = cast<xegpu::TensorDescType>(descriptor.getType());
  ArrayRef<Value> fields = get(descriptor);
  Surface surface{fields.consume_front(),
                  {},
                  getElementBits(descriptor) / 8,
                  type.getMemorySpace() == xegpu::MemorySpace::SLM
                      ? kSharedSpace
                      : kGlobalSpace};
  for (; !fields.empty(); fields = fields.drop_front(3))
    surface.axes.push_back(
        {fields[0], fields[1], fields[2], type.getBoundaryCheck()});
  for (auto [axis, added] :
       llvm::zip(llvm::reverse(surface.axes), llvm::reverse(offsets)))
    axis.offset = b.add(axis.offset, added);
  for (auto [axis, extent] : llvm::zip(surface.axes, type.getShape()))
    axis.dropCheck(extent * type.getArrayLength());
  return surface;
}

void XeDistribution::defineDescriptor(Value descriptor,
                                      const Surface &surface) {
  Registers fields = {b.value(surface.base)};
  for (const Surface::Axis &axis : surface.axes)
    for (Index field : {axis.size, axis.stride, axis.offset})
      fields.push_back(b.value(field));
  set(descriptor, fields);
}

LogicalResult XeDistribution::distribute(xegpu::CreateNdDescOp op) {
  Type element = op.getElementType();
  if (element.getIntOrFloatBitWidth() % 8 != 0 && !element.isInteger(1))
    return emitError(op.getLoc())
           << "xegpu.create_nd_tdesc of packed " << element
           << " is not supported; describe the memory as i8 and unpack with "
              "vector.bitcast";
  Value source = op.getSource();
  if (source.getDefiningOp<memref::AllocaOp>() &&
      !isSharedMemory(source.getType()))
    return emitError(op.getLoc())
           << "xegpu.create_nd_tdesc cannot describe a thread's own stack; "
              "allocate the buffer in memory space 3";

  SmallVector<OpFoldResult> sizes, strides;
  if (op.getConstShape()) {
    sizes = op.getMixedSizes();
    strides = op.getMixedStrides();
  } else {
    auto metadata = memref::ExtractStridedMetadataOp::create(b, source);
    sizes = metadata.getConstifiedMixedSizes();
    strides = metadata.getConstifiedMixedStrides();
  }
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
  offsets.insert(offsets.begin(), sizes.size() - offsets.size(), b.constant(0));

  // Dimensions of the memory that the tile does not span only move the base.
  Surface surface{getAddress(source)};
  size_t leading = sizes.size() - op.getType().getRank();
  for (size_t dim : llvm::seq(leading))
    surface.base = b.add(surface.base, b.mul(b.mul(offsets[dim], strides[dim]),
                                             getStorageBits(element) / 8));
  for (size_t dim : llvm::seq(leading, sizes.size()))
    surface.axes.push_back({sizes[dim], strides[dim], offsets[dim]});
  defineDescriptor(op, surface);
  return success();
}

void XeDistribution::distribute(xegpu::UpdateNdOffsetOp op) {
  defineDescriptor(op,
                   readDescriptor(op.getTensorDesc(), op.getMixedOffsets()));
}

Fit XeDistribution::getFit(Value descriptor, ArrayRef<OpFoldResult> offsets) {
  if (!workgroup->chip->isIntel())
    return Fit::Never;
  bool isPastBudget = false;
  Verdict verdict =
      judgeDescriptor(descriptor, offsets, graph, divisibility, isPastBudget);
  if (isPastBudget && !std::exchange(hasReportedTracing, true))
    reportBudget(descriptor.getLoc())
        << "more than " << kMaxTraced
        << " descriptors flow into this one, so its alignment is tested at "
           "run time";
  return verdict.fit;
}

Value XeDistribution::allowsBlocks(Fit fit, const Surface &surface) {
  if (fit != Fit::AtRunTime)
    return fit == Fit::Always ? Value() : b.integer(0, 1);
  Value holds;
  auto require = [&](Value condition) { holds = b.both(holds, condition); };
  auto requireMultiple = [&](Index value, int64_t unit, int64_t divisor = 1) {
    std::optional<int64_t> known = value.getConstant();
    if (divisor % unit != 0)
      require(
          b.equal(known ? b.constant(*known % unit) : b.rem(value, unit), 0));
  };
  auto requireWithin = [&](Index value, Index least) {
    require(b.compare(arith::CmpIPredicate::sge, value, least));
    require(b.compare(arith::CmpIPredicate::sle, value, kMaxExtent));
  };
  const Surface::Axis &rows = surface.axes.front(),
                      &columns = surface.axes.back();
  Index width = b.mul(columns.size, surface.elementBytes);
  require(b.equal(columns.stride, 1));
  requireMultiple(surface.base, kBaseAlignment, surface.alignment);
  requireMultiple(b.mul(columns.offset, surface.elementBytes), kColumnAlignment,
                  columns.multiple * surface.elementBytes);
  requireMultiple(width, kColumnAlignment);
  requireWithin(width, b.constant(kMinWidth));
  if (surface.axes.size() == 2) {
    Index pitch = b.mul(rows.stride, surface.elementBytes);
    requireMultiple(pitch, kPitchAlignment);
    requireWithin(pitch, width);
    requireWithin(rows.size, b.constant(1));
  }
  return holds;
}

/// Calls `emit` with each instruction, its six address operands, and the
/// register that each element of a lane's data belongs to.
void XeDistribution::forEachBlock(
    const Surface &surface, Layout layout, ArrayRef<BlockPiece> pieces,
    function_ref<void(const BlockShape &, ValueRange, ArrayRef<int64_t>)>
        emit) {
  auto narrow = [&](Index value) { return b.convert(value, b.getI32Type()); };
  bool isRow = layout.getRank() == 1;
  SmallVector<Index, 4> origin = getOrigin(layout, /*withLane=*/false);
  Index width = b.mul(surface.axes.back().size, surface.elementBytes);
  Index pitch = isRow
                    ? b.mul(b.ceilDiv(width, kPitchAlignment), kPitchAlignment)
                    : b.mul(surface.axes.front().stride, surface.elementBytes);
  Index row = isRow ? b.constant(0)
                    : b.add(surface.axes.front().offset, origin.front());
  Index column = b.add(surface.axes.back().offset, origin.back());
  SmallVector<Value> operands = {
      getPointer(surface.base, kGlobalSpace),
      narrow(width),
      narrow(isRow ? b.constant(1) : surface.axes.front().size),
      narrow(pitch),
      {},
      {}};

  for (const auto &[shape, down, across] : pieces) {
    int ratio = shape.unitBits / 8 / surface.elementBytes;
    // A column may be negative, and is a multiple of the ratio.
    operands[4] = b.createOrFold<arith::ShRSIOp>(
        narrow(b.add(column, across)), b.integer(llvm::Log2_32(ratio), 32));
    operands[5] = narrow(b.add(row, down));
    SmallVector<int64_t> numbers;
    for (int index : llvm::seq(shape.getUnitsPerLane() * ratio)) {
      auto [unitRow, unitColumn] = shape.locate(0, index / ratio);
      std::array<int64_t, 2> element = {
          down + unitRow, across + unitColumn * ratio + index % ratio};
      numbers.push_back(
          layout.getRegister(ArrayRef(element).drop_front(isRow)));
    }
    emit(shape, operands, numbers);
  }
}

/// The type of the words that an instruction's built-in function works on.
static Type getWordType(Builder &b, const BlockShape &shape) {
  if (shape.kind == BlockKind::TransformLoad)
    return b.getI32Type();
  return b.getIntegerType(shape.unitBits *
                          std::max(1, shape.width / kSubgroupSize));
}

Registers XeDistribution::loadTile(const Surface &surface, Layout layout,
                                   Type element, Fit fit) {
  SmallVector<BlockPiece> pieces =
      coverWithBlocks(layout, getStorageBits(element), BlockKind::Load);
  Registers result(layout.getNumRegisters());
  auto byBlocks = [&] {
    forEachBlock(
        surface, layout, pieces,
        [&](const BlockShape &shape, ValueRange at, ArrayRef<int64_t> numbers) {
          Type word = getWordType(b, shape);
          auto type = VectorType::get(shape.getUnitsPerLane() * shape.unitBits /
                                          word.getIntOrFloatBitWidth(),
                                      word);
          Value words = xevm::BlockLoad2dOp::create(
              b, type, at[0], at[1], at[2], at[3], at[4], at[5], shape.unitBits,
              shape.width, shape.height, shape.count,
              shape.kind == BlockKind::TransposeLoad,
              shape.kind == BlockKind::TransformLoad, nullptr);
          for (auto [number, value] :
               llvm::zip_equal(numbers, unpackWords(b, words, element)))
            result[number] = value;
        });
    return result;
  };
  auto byElements = [&] { return readDirectly(surface, layout, element); };
  return b.branch(allowsBlocks(pieces.empty() ? Fit::Never : fit, surface),
                  byBlocks, byElements);
}

void XeDistribution::distribute(xegpu::LoadNdOp op) {
  Value descriptor = op.getTensorDesc();
  Layout memory = getLayout(descriptor), loaded = getLayout(op);
  Surface surface = readDescriptor(descriptor, op.getMixedOffsets());
  int64_t count = op.getTensorDescType().getArrayLength(),
          width = memory.getDims().back().size;
  SmallVector<OpFoldResult> moves = {b.constant(count > 1 ? width : 0)};
  Fit fit = std::min(getFit(descriptor, op.getMixedOffsets()),
                     getFit(descriptor, moves));

  // Blocks side by side are one wider tile, which may take fewer instructions.
  SmallVector<Dim, 4> dims(memory.getDims());
  dims.back().size *= count;
  Layout wide = Layout::make(b.getContext(), dims);
  Registers blocks =
      loadTile(surface, wide, op.getType().getElementType(), fit);

  Registers result;
  for (int64_t number : llvm::seq(loaded.getNumRegisters())) {
    SmallVector<int64_t> element =
        llvm::to_vector(loaded.getRegisterOffsets(number));
    int64_t block = count > 1 ? element.front() : 0;
    element.erase(element.begin(), element.begin() + (count > 1));
    if (int64_t(element.size()) > memory.getRank())
      element = {element[0] * op.getType().getShape().back() + element[2],
                 element[1]};
    if (op.getTranspose() && element.size() > 1)
      element = applyPermutation(element,
                                 invertPermutationVector(*op.getTranspose()));
    element.back() += block * width;
    result.push_back(blocks[wide.getRegister(element)]);
  }
  set(op, result);
}

void XeDistribution::storeTile(const Surface &surface, Layout layout,
                               ArrayRef<Value> values, Fit fit) {
  SmallVector<BlockPiece> pieces =
      coverWithBlocks(layout, int(surface.elementBytes * 8), BlockKind::Store);
  auto byBlocks = [&] {
    forEachBlock(
        surface, layout, pieces,
        [&](const BlockShape &shape, ValueRange at, ArrayRef<int64_t> numbers) {
          auto data = llvm::map_to_vector(
              numbers, [&](int64_t number) { return values[number]; });
          xevm::BlockStore2dOp::create(
              b, at[0], at[1], at[2], at[3], at[4], at[5], shape.unitBits,
              shape.width, shape.height,
              packWords(b, data, getWordType(b, shape)), nullptr);
        });
    return Registers();
  };
  auto byElements = [&] {
    b.when(isOwner(layout, &Dim::lane),
           [&] { writeDirectly(surface, layout, values); });
    return Registers();
  };
  b.branch(allowsBlocks(pieces.empty() ? Fit::Never : fit, surface), byBlocks,
           byElements);
}

void XeDistribution::distribute(xegpu::StoreNdOp op) {
  Layout layout = getLayout(op.getValue());
  Surface surface = readDescriptor(op.getTensorDesc(), op.getMixedOffsets());
  Fit fit = getFit(op.getTensorDesc(), op.getMixedOffsets());
  b.when(isOwner(layout, &Dim::subgroup),
         [&] { storeTile(surface, layout, get(op.getValue()), fit); });
}

/// A prefetch changes no value, so one that no instruction fits is dropped.
void XeDistribution::distribute(xegpu::PrefetchNdOp op) {
  SmallVector<Dim, 4> dims(getLayout(op.getTensorDesc()).getDims());
  dims.back().size *= op.getTensorDescType().getArrayLength();
  Layout layout = Layout::make(b.getContext(), dims);
  SmallVector<BlockPiece> pieces = coverWithBlocks(
      layout, getElementBits(op.getTensorDesc()), BlockKind::Prefetch);
  if (pieces.empty())
    return;
  Surface surface = readDescriptor(op.getTensorDesc(), op.getMixedOffsets());
  Value allowed =
      allowsBlocks(getFit(op.getTensorDesc(), op.getMixedOffsets()), surface);
  b.when(b.both(allowed, isOwner(layout, &Dim::subgroup)), [&] {
    forEachBlock(
        surface, layout, pieces,
        [&](const BlockShape &shape, ValueRange at, ArrayRef<int64_t>) {
          xevm::BlockPrefetch2dOp::create(b, at[0], at[1], at[2], at[3], at[4],
                                          at[5], shape.unitBits, shape.width,
                                          shape.height, shape.count, nullptr);
        });
  });
}

bool XeDistribution::startsAtPeriod(Value descriptor,
                                    ArrayRef<OpFoldResult> offsets) {
  auto create = descriptor.getDefiningOp<xegpu::CreateNdDescOp>();
  if (!create || create->getNumOperands() > 1 || create.getConstOffsets() ||
      create.getConstShape() || create.getType().getArrayLength() > 1)
    return false;
  return llvm::all_of(
      llvm::zip(getLayout(descriptor).getDims(), offsets), [&](auto pair) {
        const Dim &dim = std::get<0>(pair);
        int32_t period =
            (dim.subgroup.count > 1 ? dim.subgroup : dim.lane).getPeriod();
        return llvm::isPowerOf2_32(period) &&
               divisibility.divides(period, std::get<1>(pair));
      });
}
