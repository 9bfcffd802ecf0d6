//===- BlockAccess.cpp - Tiles as 2-D block instructions ------------------===//

#include "laneflow/TileLayout/Xe/BlockAccess.h"
#include "laneflow/Dataflow/Strides.h"
#include "laneflow/Target/Chip.h"
#include "laneflow/TileLayout/Conversion.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

static bool dealsAlike(const Split &a, const Split &b) {
  return a.count == b.count && (a.count == 1 || a == b);
}

/// Whether the instruction gives the lanes what the layout wants them to have,
/// when each of its units is `ratio` elements.
static bool hasLanesOf(const BlockShape &shape, int32_t ratio, const Dim &rows,
                       const Dim &columns) {
  Split down, across;
  if (shape.kind == BlockKind::TransposeLoad) {
    down = {kSubgroupSize, shape.height / kSubgroupSize, 1};
  } else if (shape.width >= kSubgroupSize) {
    across = {kSubgroupSize, shape.width / kSubgroupSize * ratio, 1};
  } else {
    down = {kSubgroupSize / shape.width, 1, shape.width};
    across = {shape.width, ratio, 1};
  }
  return shape.height % down.getPeriod() == 0 && dealsAlike(down, rows.lane) &&
         dealsAlike(across, columns.lane);
}

/// Covers one contiguous share with strips, each as wide as the largest
/// instruction that fits into what is left.
static SmallVector<BlockPiece> coverShare(ArrayRef<BlockShape> shapes,
                                          int elementBits, int32_t rows,
                                          int32_t columns) {
  auto getWidth = [&](const BlockShape &shape) {
    return shape.width * shape.count * shape.unitBits / elementBits;
  };
  SmallVector<BlockPiece> pieces;
  for (int32_t column = 0, strip = 0; column < columns; column += strip) {
    for (int32_t row = 0; row < rows; row += pieces.back().shape.height) {
      const auto *shape = llvm::find_if(shapes, [&](const BlockShape &shape) {
        return shape.height <= rows - row &&
               (row == 0 ? getWidth(shape) <= columns - column
                         : getWidth(shape) == strip);
      });
      if (shape == shapes.end())
        return {};
      strip = getWidth(*shape);
      pieces.push_back({*shape, row, column});
    }
  }
  return pieces;
}

SmallVector<BlockPiece> xe::coverWithBlocks(Layout layout, int elementBits,
                                            BlockKind kind) {
  if (layout.getRank() > 2)
    return {};
  Dim rows = layout.getRank() == 2 ? layout.getDims().front() : Dim();
  Dim columns = layout.getDims().back();

  auto tryKinds = [&](ArrayRef<BlockKind> kinds) {
    SmallVector<BlockShape> shapes;
    for (const BlockShape &shape : getBlockShapes()) {
      int32_t ratio = shape.unitBits / elementBits;
      if (ratio == 0 || !llvm::is_contained(kinds, shape.kind))
        continue;
      if (kind == BlockKind::Prefetch ? ratio == 1
                                      : hasLanesOf(shape, ratio, rows, columns))
        shapes.push_back(shape);
    }

    return coverShare(shapes, elementBits, rows.subgroup.data,
                      columns.subgroup.data);
  };

  SmallVector<BlockPiece> share;
  if (kind == BlockKind::Load && rows.lane.data * elementBits == 32)
    share = tryKinds({BlockKind::TransformLoad});
  if (kind == BlockKind::Load && share.empty())
    share =
        tryKinds({kind, BlockKind::TransformLoad, BlockKind::TransposeLoad});
  else if (share.empty())
    share = tryKinds({kind});

  SmallVector<BlockPiece> pieces;
  for (int32_t row = 0; row < rows.size; row += rows.subgroup.getPeriod())
    for (int32_t column = 0; column < columns.size;
         column += columns.subgroup.getPeriod())
      for (const BlockPiece &piece : share)
        pieces.push_back({piece.shape, row + piece.row, column + piece.column});
  return pieces;
}

std::optional<Cost> xe::getBlockCost(Layout layout, int elementBits,
                                     BlockKind kind) {
  Cost total = 0;
  for (const auto &[shape, row, column] :
       coverWithBlocks(layout, elementBits, kind)) {
    int bits = shape.width * shape.count * shape.unitBits;
    total += cost::kMessage +
             shape.height * llvm::divideCeil(bits, 8 * 64) * cost::kLine;
  }
  return total ? std::optional(total) : std::nullopt;
}

/// The fit of one row or of a matrix, at `offset` elements from a buffer's
/// start.
static Fit getFit(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                  int64_t offset, int64_t bytes) {
  Fit fit = Fit::Always;
  auto require = [&](int64_t value, function_ref<bool()> holds) {
    fit = std::min(fit, ShapedType::isDynamic(value) ? Fit::AtRunTime
                        : holds()                    ? Fit::Always
                                                     : Fit::Never);
  };
  int64_t width = sizes.back();
  require(strides.back(), [&] { return strides.back() == 1; });
  require(width, [&] {
    return width * bytes >= kMinWidth && width * bytes <= kMaxExtent &&
           width * bytes % kColumnAlignment == 0;
  });
  if (sizes.size() > 1) {
    int64_t height = sizes.end()[-2], pitch = strides.end()[-2];
    require(height, [&] { return height > 0 && height <= kMaxExtent; });
    require(pitch, [&] {
      return pitch >= width && pitch * bytes <= kMaxExtent &&
             pitch * bytes % kPitchAlignment == 0;
    });
  }
  require(offset, [&] { return offset * bytes % kBaseAlignment == 0; });
  return fit;
}

SmallVector<int64_t, 2> xe::getPlane(const Transfer &transfer, Layout layout) {
  if (transfer.contiguous < 0 || transfer.isIrregular || transfer.isShared ||
      transfer.op->hasAttr(kPlainName))
    return {};
  SmallVector<int64_t, 2> plane = {transfer.contiguous};
  SmallVector<int64_t, 4> order = transfer.getOrder();
  for (int64_t dim : llvm::drop_begin(llvm::reverse(order))) {
    if (plane.size() == 1 && transfer.shape[dim] > 1 &&
        transfer.sources[dim] >= 0)
      plane.insert(plane.begin(), dim);
    else if (layout.getDims()[dim].lane.count > 1)
      return {};
  }
  auto pick = [&](ArrayRef<int64_t> all) {
    return llvm::map_to_vector<2>(plane, [&](int64_t dim) { return all[dim]; });
  };
  if (getFit(pick(transfer.sizes), pick(transfer.strides), 0,
             transfer.elementBytes) == Fit::Never)
    return {};
  return plane;
}

/// Whether a memref's own base pointer is that of a buffer.
static bool startsAtBuffer(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>()) {
    if (isa<memref::ViewOp>(view))
      return false;
    memref = view.getViewSource();
  }
  return !memref.getDefiningOp<memref::GetGlobalOp>();
}

Fit xe::getSurfaceFit(xegpu::CreateNdDescOp op) {
  constexpr int64_t kDynamic = ShapedType::kDynamic;
  auto memref = dyn_cast<MemRefType>(op.getSourceType());
  SmallVector<int64_t, 4> strides;
  int64_t offset = kDynamic;
  if (memref &&
      (isSharedMemory(memref) || failed(getStrides(memref, strides, offset))))
    return Fit::Never;
  ArrayRef<int64_t> sizes = memref ? memref.getShape() : ArrayRef<int64_t>();
  if (auto given = op.getConstShape())
    sizes = *given;
  if (auto given = op.getConstStrides())
    strides.assign(given->begin(), given->end());

  if (int64_t(sizes.size()) != op.getType().getRank() || !memref ||
      !startsAtBuffer(op.getSource()))
    offset = kDynamic;
  return getFit(sizes.take_back(op.getType().getRank()), strides, offset,
                getStorageBits(op.getElementType()) / 8);
}
