//===- Inputs.cpp - Arguments that expose mistakes ------------------------===//

#include "DynamicSizes.h"
#include "InputNeeds.h"
#include "laneflow/Execution/Check.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"
#include <random>

using namespace mlir;
using namespace mlir::laneflow;

int64_t laneflow::chooseDynamicSize(ModuleOp module, FunctionType type,
                                    unsigned trial) {
  constexpr std::array<std::array<int64_t, 2>, 6> kSizes = {
      {{1000, 333}, {200, 131}, {72, 37}, {24, 13}, {16, 7}, {8, 3}}};
  // The iterations of one linalg op that take the simulator about a second.
  // Several dynamic loops make more ragged tiles, and get fewer.
  constexpr double kMostPoints = 1e7;
  size_t rank = 0;
  for (Type input : type.getInputs())
    if (auto shaped = dyn_cast<ShapedType>(input); shaped && shaped.hasRank())
      rank = std::max(rank, shaped.getNumDynamicDims());
  size_t choice = rank < 2 ? 0 : std::min(rank, kSizes.size() - 1),
         last = std::min<size_t>(choice + 2, kSizes.size() - 1);
  module.walk([&](linalg::LinalgOp op) {
    double points = 1, dynamic = 0;
    for (int64_t size : op.getStaticLoopRanges()) {
      dynamic += ShapedType::isDynamic(size);
      points *= ShapedType::isStatic(size) ? double(size) : 1;
    }
    // One loop may run over all the dynamic sizes of a parameter.
    double degree = std::max(dynamic, double(rank));
    while (dynamic != 0 && choice < last &&
           degree * points * std::pow(kSizes[choice][0], degree) > kMostPoints)
      ++choice;
  });
  return trial > 1 ? 0 : kSizes[choice][trial];
}

static void drawFloats(const Array &array, const InputNeed &need,
                       const InputOptions &options, std::mt19937_64 &random) {
  auto type = cast<FloatType>(array.getPartType());
  const llvm::fltSemantics &format = type.getFloatSemantics();
  // Few significant bits, so that short sums are exact in any order.
  int64_t steps = type.isBF16() ? 256 : 2048;
  double high = 1;
  if (type.getWidth() < 8)
    high = APFloat::getLargest(format).convertToDouble();
  else if (type.getWidth() > 8 && need.fanIn > 3)
    high = std::exp2(-std::round(std::log2(double(need.fanIn) / 3) / 2));
  double low = need.isPositive || !APFloat::semanticsHasSignedRepr(format)
                   ? high / 16
                   : -high;
  std::tie(low, high) =
      options.range.value_or(options.floatRange.value_or(std::pair(low, high)));
  bool hasTail = options.isWide && type.getWidth() >= 8;
  array.forEachPart([&](char *address) {
    double value =
        low + (high - low) * double(random() % (steps + 1)) / double(steps);
    for (int doubling = 0; hasTail && doubling < 2 && random() % 4 == 0;
         ++doubling)
      value *= 2;
    array.setReal(address, value);
  });
}

/// Indices are below `limit`, but a single one may be a size and equal that.
static void drawIntegers(const Array &array, const InputNeed &need,
                         int64_t limit, bool divides,
                         const InputOptions &options, std::mt19937_64 &random) {
  Type type = array.getPartType();
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  double low = -1000, high = 1000;
  std::tie(low, high) = options.range.value_or(std::pair(low, high));
  int64_t single = std::min(options.isWide ? limit / 5 + 1
                            : need.limit   ? limit * 2 / 3
                                           : limit,
                            options.indexLimit - 1);
  limit = std::min({limit, options.indexLimit, llvm::maxIntN(bits)});
  array.forEachPart([&](char *address) {
    int64_t value =
        bits == 1 ? int64_t(random() % 2)
        : !need.isIndex
            ? std::llround(low + (high - low) * double(random() % 2001) / 2000)
        : array.getShape().empty() ? single
                                   : int64_t(random() % limit);
    // Dividing the least value by -1 is as undefined as dividing by zero.
    unsigned few = std::min(bits, 8U);
    if (divides && bits > 1 && !need.limit &&
        (value % (1 << few) == 0 ||
         (bits <= 8 && value % (1 << (few - 1)) == 0)))
      ++value;
    array.setInteger(address, value);
  });
}

/// Moves a few elements to the constants that the program compares with, or
/// just past them.
static void plantThresholds(const Array &array, const InputNeed &need,
                            std::mt19937_64 &random) {
  if (need.thresholds.empty())
    return;
  bool isReal = isa<FloatType>(array.getPartType());
  array.forEachPart([&](char *address) {
    if (array.getNumElements() > 1 && random() % 16 != 0)
      return;
    double threshold = need.thresholds[random() % need.thresholds.size()];
    if (!isReal)
      array.setInteger(address, int64_t(threshold));
    else if (threshold > 0 || !need.isPositive)
      array.setReal(address, threshold * (1 + double(random() % 3) / 8));
  });
}

llvm::Expected<std::vector<Array>>
laneflow::makeInputs(ModuleOp module, FunctionType type,
                     const InputOptions &options, unsigned trial) {
  std::vector<Array> arrays;
  int64_t dynamicSize = chooseDynamicSize(module, type, trial);
  // A size or an index that is in range for every array.
  std::optional<int64_t> smallest;
  int64_t largest = 4;
  for (auto [input, shape] :
       llvm::zip(type.getInputs(), chooseShapes(module, type, dynamicSize,
                                                options.sizesDiffer))) {
    for (int64_t size : shape) {
      largest = std::max(largest, size);
      if (size > 1)
        smallest = std::min(size, smallest.value_or(size));
    }
    llvm::Expected<Array> array = Array::create(input, shape);
    if (!array)
      return array.takeError();
    arrays.push_back(std::move(*array));
  }

  bool usesIndices = false, usesMemory = false, divides = false;
  module.walk([&](Operation *op) {
    using namespace arith;
    if (isa<IndexCastOp, IndexCastUIOp, index::CastSOp, index::CastUOp>(op))
      usesIndices |= !getElementTypeOrSelf(op->getOperand(0)).isIndex();
    usesMemory |=
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>);
    if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, CeilDivSIOp, CeilDivUIOp,
            FloorDivSIOp>(op))
      divides |= !op->getOperand(1).getDefiningOp<ConstantOp>();
  });

  std::mt19937_64 random(options.seed);
  for (auto [array, need] :
       llvm::zip(arrays, findInputNeeds(module, type, dynamicSize))) {
    if (isa<FloatType>(array.getPartType())) {
      drawFloats(array, need, options, random);
      if (options.isWide)
        plantThresholds(array, need, random);
      continue;
    }
    // What passes through memory cannot be followed.
    need.isIndex |=
        array.getPartType().isIndex() || (usesIndices && usesMemory);
    int64_t limit = options.isWide ? 2 * largest : smallest.value_or(4);
    if (need.limit)
      limit = usesMemory ? std::min(limit, *need.limit) : *need.limit;
    drawIntegers(array, need, limit, divides, options, random);
    if (options.isWide && options.indexLimit == INT64_MAX && !divides)
      plantThresholds(array, need, random);
  }
  return arrays;
}
