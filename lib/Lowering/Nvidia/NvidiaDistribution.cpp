//===- NvidiaDistribution.cpp - Reads and writes of a warp ----------------===//

#include "NvidiaDistribution.h"
#include "Tiles/Pool.h"
#include "Tiles/Targets.h"
#include "laneflow/TileLayout/Contraction.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::nvidia;

/// Whether a tile goes on to be the B of an instruction, if that shows.
static std::optional<bool> becomesB(Value tile) {
  while (!tile.use_empty()) {
    OpOperand &use = *tile.use_begin();
    Operation *user = use.getOwner();
    if (auto op = dyn_cast<vector::ContractionOp>(user))
      return Contraction(op, getTarget()).b == use.getOperandNumber();
    if (user->getNumResults() != 1 || user->getNumRegions() != 0)
      break;
    tile = user->getResult(0);
  }
  return std::nullopt;
}

/// The first elements of the matrices that hold a tile. They come in squares of
/// four, and in these along `first` first, which is how `mma` wants its
/// operands in neighbouring registers.
static SmallVector<SmallVector<int64_t, 4>> listMatrices(Layout layout,
                                                         int64_t contiguous,
                                                         MatrixLoad load,
                                                         int64_t first) {
  int64_t across = layout.getDims()[contiguous].lane.data,
          down = load.transposes ? 2 : 1;
  auto getNumber = [&](ArrayRef<int64_t> element, int64_t dim) {
    return layout.getDims()[dim].getRegister(int32_t(element[dim])) /
           (dim == contiguous ? across : down);
  };
  SmallVector<SmallVector<int64_t, 4>> matrices;
  forEachRun(layout, contiguous, across,
             [&](ArrayRef<int64_t> element, ArrayRef<int64_t>) {
               if (element[load.down] % down == 0)
                 matrices.emplace_back(element);
             });
  int64_t second = contiguous + load.down - first;
  auto getKey = [&](SmallVector<int64_t, 4> key) {
    int64_t i = getNumber(key, first), j = getNumber(key, second);
    key[first] = key[second] = 0;
    key.append({j / 2, i / 2, j % 2, i % 2});
    return key;
  };
  llvm::sort(matrices, [&](const auto &a, const auto &b) {
    return getKey(a) < getKey(b);
  });
  return matrices;
}

Registers NvidiaDistribution::readMatrices(const Transfer &transfer,
                                           Layout layout, MatrixLoad load,
                                           Locator locate) {
  int64_t contiguous = transfer.contiguous;
  bool isB = becomesB(transfer.op.getVector()).value_or(load.transposes);
  SmallVector<SmallVector<int64_t, 4>> matrices =
      listMatrices(layout, contiguous, load,
                   isB != load.transposes ? contiguous : load.down);
  Index lane = getId(&Dim::lane);
  SmallVector<Index, 4> rows = getOrigin(layout, /*withLane=*/false);
  rows[load.down] = b.add(rows[load.down], getMatrixRow(b, lane, layout, load));

  Registers result(layout.getNumRegisters());
  for (ArrayRef left(matrices); !left.empty();) {
    auto count = int64_t(llvm::bit_floor(std::min<size_t>(left.size(), 4)));
    ArrayRef some = left.take_front(count);
    left = left.drop_front(count);

    // Each eight lanes point at the rows of one matrix.
    Index own = b.rem(b.div(lane, MatrixLoad::kRows), count);
    SmallVector<int64_t, 4> corner(some.front());
    SmallVector<Index, 4> origin(rows);
    for (size_t dim : llvm::seq(corner.size())) {
      for (ArrayRef<int64_t> matrix : some)
        corner[dim] = std::min(corner[dim], matrix[dim]);
      for (auto [number, matrix] : llvm::enumerate(some))
        if (int64_t distance = matrix[dim] - corner[dim])
          origin[dim] =
              b.add(origin[dim], b.select(b.equal(own, int64_t(number)),
                                          b.value(distance), b.value(0)));
    }
    Type word = b.getI32Type();
    Value words = NVVM::LdMatrixOp::create(
        b,
        count == 1 ? word
                   : LLVM::LLVMStructType::getLiteral(
                         b.getContext(), SmallVector<Type>(count, word)),
        getPointer(locate({origin, corner}), kSharedSpace), count,
        load.transposes ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        NVVM::LdStMatrixShapeAttr::get(b.getContext(), MatrixLoad::kRows,
                                       MatrixLoad::kRows),
        NVVM::LdStMatrixEltType::B16);
    reads.insert(words.getDefiningOp());

    int64_t across = layout.getDims()[contiguous].lane.data;
    for (auto [number, matrix] : llvm::enumerate(some)) {
      Registers values = unpackWord(
          b,
          count == 1 ? words : LLVM::ExtractValueOp::create(b, words, number),
          transfer.op.getVectorType().getElementType());
      for (auto [place, value] : llvm::enumerate(values)) {
        SmallVector<int64_t, 4> element(matrix);
        element[contiguous] += int64_t(place) % across;
        element[load.down] += int64_t(place) / across;
        result[layout.getRegister(element)] = value;
      }
    }
  }
  return result;
}

Registers NvidiaDistribution::readStaged(const Transfer &transfer,
                                         Index stage) {
  Layout layout = getLayout(transfer.op.getVector());
  StagedTile tile(transfer, layout);
  int64_t place =
      transfer.op->getAttrOfType<IntegerAttr>(kStagedAtName).getInt();
  Index start = b.add(getPool(), stage);
  auto locate = [&](Position position) {
    return b.add(tile.locate(b, start, position), place);
  };
  if (auto load =
          MatrixLoad::match(layout, transfer.contiguous, transfer.elementBytes))
    return readMatrices(transfer, layout, *load, locate);

  int64_t run =
      std::gcd<int64_t>(layout.getDims()[transfer.contiguous].getRun(),
                        Transfer::kMaxBytes / transfer.elementBytes);
  SmallVector<Index, 4> origin = getOrigin(layout);
  Registers result(layout.getNumRegisters());
  forEachRun(
      layout, transfer.contiguous, run,
      [&](ArrayRef<int64_t> offsets, ArrayRef<int64_t> numbers) {
        for (auto [number, value] : llvm::zip(
                 numbers,
                 loadRun(locate({origin, offsets}), kSharedSpace,
                         transfer.op.getVectorType().getElementType(), run)))
          result[number] = value;
      });
  return result;
}

Registers NvidiaDistribution::read(const Transfer &transfer, Layout layout) {
  Operation *op = transfer.op;
  if (op->hasAttr(kStageBytesName))
    return readStaged(transfer,
                      startPipeline(cast<scf::ForOp>(op->getParentOp())));
  if (op->hasAttr(kStagedAtName)) {
    if (!fetched.contains(op))
      fetchGroup(op);
    return fetched.at(op);
  }

  Surface surface = getSurface(transfer);
  if (auto load =
          MatrixLoad::match(layout, transfer.contiguous, transfer.elementBytes);
      load && transfer.isShared &&
      llvm::none_of(surface.axes, std::mem_fn(&Surface::Axis::isChecked))) {
    auto [run, test] = surface.chooseRun(b, MatrixLoad::kRowBytes);
    if (run * transfer.elementBytes == MatrixLoad::kRowBytes && !test)
      return readMatrices(transfer, layout, *load, [&](Position position) {
        return surface.getAddress(b, position);
      });
  }
  return readDirectly(surface, layout,
                      transfer.op.getVectorType().getElementType());
}

/// The layout of the words that each hold `count` neighbours along `dim`.
static Layout getWordLayout(Layout layout, int64_t dim, int64_t count) {
  SmallVector<Dim, 4> dims(layout.getDims());
  for (int32_t *field : {&dims[dim].size, &dims[dim].subgroup.data,
                         &dims[dim].lane.data, &dims[dim].inst})
    *field /= int32_t(count);
  return Layout::make(layout.getContext(), dims);
}

void NvidiaDistribution::write(const Transfer &transfer, Layout layout,
                               ArrayRef<Value> values) {
  Layout full = fillSectors(transfer, layout);
  if (!full) {
    Surface surface = getSurface(transfer);
    return b.when(isOwner(layout),
                  [&] { writeDirectly(surface, layout, values); });
  }

  int64_t dim = transfer.contiguous,
          count = std::gcd<int64_t>(
              layout.getDims()[dim].lane.data,
              std::max<int64_t>(1, 4 / transfer.elementBytes));
  Registers words, traded(values.size());
  forEachRun(layout, dim, count, [&](ArrayRef<int64_t>, ArrayRef<int64_t> run) {
    words.push_back(packWord(b, llvm::map_to_vector(run, [&](int64_t number) {
                               return values[number];
                             })));
  });
  words = shuffleLanes(words, getWordLayout(layout, dim, count),
                       getWordLayout(full, dim, count));
  const Value *word = words.begin();
  forEachRun(full, dim, count, [&](ArrayRef<int64_t>, ArrayRef<int64_t> run) {
    for (auto [number, value] :
         llvm::zip(run, unpackWord(b, *word++, values.front().getType())))
      traded[number] = value;
  });
  write(transfer, full, traded);
}

const DistributionTarget &nvidia::getDistributionTarget() {
  static const DistributionTarget target{
      NvidiaDistribution::tracks, createDistribution<NvidiaDistribution>,
      [](DialectRegistry &registry) { registry.insert<NVVM::NVVMDialect>(); }};
  return target;
}
