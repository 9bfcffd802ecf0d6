//===- Inputs.cpp - Arguments that expose mistakes ------------------------===//

#include "laneflow/Execution/Check.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/IR/TypeUtilities.h"
#include <random>

using namespace mlir;
using namespace mlir::laneflow;

int64_t laneflow::chooseDynamicSize(FunctionType type, unsigned trial) {
  constexpr std::array<std::array<int64_t, 2>, 5> kSizesByRank = {
      {{1000, 333}, {72, 37}, {24, 13}, {16, 7}, {8, 3}}};
  size_t rank = 1;
  for (Type input : type.getInputs())
    if (auto shaped = dyn_cast<ShapedType>(input))
      rank = std::max(rank, shaped.getNumDynamicDims());
  return kSizesByRank[std::min(rank, kSizesByRank.size()) - 1][trial % 2];
}

llvm::Expected<std::vector<Array>> laneflow::makeInputs(ModuleOp module,
                                                        FunctionType type,
                                                        uint64_t seed,
                                                        unsigned trial) {
  return makeInputs(module, type, InputOptions{seed}, trial);
}

llvm::Expected<std::vector<Array>>
laneflow::makeInputs(ModuleOp module, FunctionType type,
                     const InputOptions &options, unsigned trial) {
  std::vector<Array> arrays;
  // A size or an index that is in range for every array.
  std::optional<int64_t> smallest;
  for (Type input : type.getInputs()) {
    SmallVector<int64_t> shape;
    if (auto shaped = dyn_cast<ShapedType>(input))
      shape.assign(shaped.getShape());
    for (int64_t &size : shape) {
      size =
          ShapedType::isDynamic(size) ? chooseDynamicSize(type, trial) : size;
      if (size > 1)
        smallest = std::min(size, smallest.value_or(size));
    }
    llvm::Expected<Array> array = Array::create(input, shape);
    if (!array)
      return array.takeError();
    arrays.push_back(std::move(*array));
  }

  bool usesIndices = false, divides = false;
  module.walk([&](Operation *op) {
    using namespace arith;
    if (isa<IndexCastOp, IndexCastUIOp, index::CastSOp, index::CastUOp>(op))
      usesIndices |= !getElementTypeOrSelf(op->getOperand(0)).isIndex();
    if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, CeilDivSIOp, CeilDivUIOp,
            FloorDivSIOp>(op))
      divides |= !op->getOperand(1).getDefiningOp<ConstantOp>();
  });

  std::mt19937_64 random(options.seed);
  int64_t range = smallest.value_or(4);
  for (const Array &array : arrays) {
    Type element = array.getPartType();
    auto real = dyn_cast<FloatType>(element);
    unsigned bits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
    bool isIndex = usesIndices || element.isIndex();
    // Few significant bits, so that short sums are exact in any order.
    int64_t steps = element.isBF16() ? 128 : 1024;
    double scale = 1;
    if (real && bits < 8)
      scale = APFloat::getLargest(real.getFloatSemantics()).convertToDouble();
    bool hasSign =
        real && APFloat::semanticsHasSignedRepr(real.getFloatSemantics());
    array.forEachPart([&](char *address) {
      auto draw = [&](int64_t count) { return int64_t(random() % count); };
      auto drawInRange = [&] {
        auto [low, high] = *options.range;
        return low + (high - low) * double(draw(steps + 1)) / double(steps);
      };
      if (real && options.range)
        return array.setReal(address, drawInRange());
      if (real) {
        int64_t step = hasSign ? draw(2 * steps + 1) - steps : draw(steps) + 1;
        return array.setReal(address, scale * double(step) / double(steps));
      }
      int64_t value = bits == 1                   ? draw(2)
                      : !isIndex && options.range ? std::llround(drawInRange())
                      : !isIndex                  ? draw(2001) - 1000
                      : array.getShape().empty()  ? range
                                                  : draw(range);
      // Dividing the least value by -1 is as undefined as dividing by zero.
      unsigned low = std::min(bits, 8U);
      if (divides && bits > 1 &&
          (value % (1 << low) == 0 ||
           (bits <= 8 && value % (1 << (low - 1)) == 0)))
        ++value;
      array.setInteger(address, value);
    });
  }
  return arrays;
}
