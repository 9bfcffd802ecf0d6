//===- Dpas.cpp - Matrix products as dpas instructions --------------------===//

#include "Threads/Elements/FloatCodes.h"
#include "Threads/Threads.h"
#include "XeDistribution.h"

#include "mlir/Dialect/LLVMIR/XeVMDialect.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

/// tf32 may be carried as f32, and no dpas takes f32 itself.
static xevm::ElemType getElemType(Type type, bool isOperand) {
  using xevm::ElemType;
  if (type.isF32() || type.isTF32())
    return isOperand ? ElemType::TF32 : ElemType::F32;
  if (!type.isInteger())
    return type.isF16() ? ElemType::F16 : ElemType::BF16;
  if (!isOperand)
    return ElemType::S32;
  return type.isUnsignedInteger() ? ElemType::U8 : ElemType::S8;
}

/// Widens floats of 8 bits. A lane has two neighbours of each 32 along K, so
/// one dpas takes the even ones and the next the odd ones.
static void widen(IndexBuilder &b, Product &product) {
  Type type = product.types[0];
  auto widenWord = [&](ArrayRef<Value> bytes) {
    Word word(b, packWord(b, bytes));
    return std::array{widenToHalves(b, word << 8, type),
                      widenToHalves(b, word, type)};
  };
  for (MutableArrayRef<Value> left = product.a.values; !left.empty();
       left = left.drop_front(2))
    llvm::copy(widenWord(left.take_front(2)), left.begin());

  constexpr int64_t kDepth = 2 * int64_t(kSubgroupSize);
  Matrix bytes = product.b;
  for (int64_t row = 0; row < bytes.rows; row += 4) {
    for (int64_t column : llvm::seq(bytes.columns)) {
      int64_t first = row / kDepth * kDepth + row % kDepth / 2;
      for (Value pair :
           widenWord({bytes(row, column), bytes(row + 1, column),
                      bytes(row + 2, column), bytes(row + 3, column)})) {
        for (int64_t half : {0, 1})
          product.b(first + half, column) =
              vector::ExtractOp::create(b, pair, half);
        first += kSubgroupSize;
      }
    }
  }
  product.types.fill(b.getF16Type());
}

/// dpas ignores the low 13 bits of an f32. This rounds as NVIDIA's `cvt.rna`
/// does, and keeps a NaN whose payload lies in those bits.
static Value roundToTF32(IndexBuilder &b, Value real) {
  constexpr int64_t kHalf = 1 << 12, kQuiet = 1 << 22;
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), real);
  bits =
      b.select(arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, real, real),
               b.integer(0x7f800000 | kQuiet, 32),
               arith::AddIOp::create(b, bits, b.integer(kHalf, 32)));
  return arith::BitcastOp::create(b, real.getType(), bits);
}

/// An instruction takes a rectangle of each matrix, in row-major order.
LogicalResult XeDistribution::multiply(Product &product) {
  if (product.types[0].isFloat(8))
    widen(b, product);
  if (product.types[0].isTF32() && !product.isLoaded)
    for (Value &factor :
         llvm::concat<Value>(product.a.values, product.b.values))
      factor = roundToTF32(b, factor);
  Matrix &sums = product.sums;
  Type input = product.a.values.front().getType(),
       output = sums.values.front().getType();
  DpasShape inst =
      *getDpasShape(input.isF32() ? b.getTF32Type() : input, output);
  int64_t rowsPerRegister = kSubgroupSize / inst.lanesPerRowOfA;

  // The 16-bit and 8-bit built-ins take A as shorts and B as ints.
  Type wordOfA = input.isF32() ? input : b.getI16Type(),
       wordOfB = input.isF32() ? input : b.getI32Type();
  Type wordOfC =
      output.isBF16() || output.isInteger() ? getStorageType(output) : output;
  auto types = xevm::MMATypesAttr::get(
      b.getContext(), getElemType(output, false),
      getElemType(product.types[0], true), getElemType(product.types[1], true),
      getElemType(output, false));

  // The rows of each instruction. Vectors of one element have no built-in, so
  // the last row may be repeated.
  SmallVector<SmallVector<int64_t, 8>> bands;
  for (int64_t row = 0, count = 0; row < sums.rows; row += count) {
    count = llvm::bit_floor<uint64_t>(
        std::min<int64_t>(sums.rows - row, DpasShape::kMaxRows));
    SmallVector<int64_t, 8> &band = bands.emplace_back();
    for (int64_t number : llvm::seq(std::max(count, 2 * rowsPerRegister)))
      band.push_back(row + number % count);
  }
  auto packA = [&](ArrayRef<int64_t> band, int64_t step) {
    Registers panel;
    for (size_t number = 0; number < band.size(); number += rowsPerRegister)
      for (int64_t k : llvm::seq(inst.packingOfA))
        panel.push_back(product.a(band[number] / rowsPerRegister,
                                  step * inst.packingOfA + k));
    return packWords(b, panel, wordOfA);
  };
  auto packB = [&](int64_t column, int64_t step) {
    Registers panel;
    for (int64_t k : llvm::seq(inst.depth))
      panel.push_back(product.b(step * inst.depth + k, column));
    return packWords(b, panel, wordOfB);
  };

  int64_t steps = product.b.rows / inst.depth,
          chain = product.isLoaded ? steps : 1;
  SmallVector<Value> packed(bands.size() * sums.columns);
  for (int64_t first = 0; first < steps; first += chain) {
    Registers panelsOfB;
    for (int64_t column : llvm::seq(sums.columns))
      for (int64_t step : llvm::seq(first, first + chain))
        panelsOfB.push_back(packB(column, step));
    Value *sum = packed.begin();
    for (ArrayRef<int64_t> band : bands) {
      Registers panelsOfA;
      for (int64_t step : llvm::seq(first, first + chain))
        panelsOfA.push_back(packA(band, step));
      auto shape = xevm::MMAShapeAttr::get(b.getContext(), int(band.size()),
                                           kSubgroupSize, inst.depth);
      for (int64_t column = 0; column < sums.columns; ++column, ++sum) {
        if (first == 0)
          *sum = packWords(
              b,
              llvm::map_to_vector(
                  band, [&](int64_t row) { return sums(row, column); }),
              wordOfC);
        for (int64_t step : llvm::seq(chain)) {
          *sum = xevm::MMAOp::create(b, sum->getType(), panelsOfA[step],
                                     panelsOfB[column * chain + step], *sum,
                                     shape, types);
          products.insert(sum->getDefiningOp());
        }
        if (first + chain == steps)
          for (auto [row, value] :
               llvm::zip(band, unpackWords(b, *sum, output)))
            sums(row, column) = value;
      }
    }
  }
  return success();
}

LogicalResult XeDistribution::distribute(xegpu::DpasOp op) {
  Layout lhs = getLayout(op.getLhs()), rhs = getLayout(op.getRhs()),
         out = getLayout(op);
  if (lhs.getNumOwners(&Dim::lane) != kSubgroupSize ||
      rhs.getNumOwners(&Dim::lane) != kSubgroupSize ||
      out.getNumOwners(&Dim::lane) != kSubgroupSize)
    return emitError(op.getLoc())
           << "xegpu.dpas has a layout without lane_layout; run "
              "--laneflow-assign-layouts to complete it";
  auto getMatrix = [](Layout layout, Registers values) {
    return Matrix{layout.getDims()[0].getNumRegisters(),
                  layout.getDims()[1].getNumRegisters(), std::move(values)};
  };
  Product product{
      getMatrix(lhs, Registers(get(op.getLhs()))),
      {op.getLhsType().getDimSize(1), out.getDims()[1].getNumRegisters()},
      getMatrix(out,
                op.hasAcc()
                    ? Registers(get(op.getAcc()))
                    : Registers(out.getNumRegisters(),
                                getZero(getElementTypeOrSelf(op.getType())))),
      {op.getLhsType().getElementType(), op.getRhsType().getElementType()}};
  product.isLoaded = true;
  int64_t packing =
      op.getRhsType().getRank() == 3 ? op.getRhsType().getDimSize(2) : 1;
  for (int64_t k : llvm::seq(product.b.rows))
    for (int64_t column : llvm::seq(product.b.columns))
      product.b.values.push_back(get(
          op.getRhs())[(k / packing * product.b.columns + column) * packing +
                       k % packing]);
  if (failed(multiply(product)))
    return failure();
  set(op, product.sums.values);
  return success();
}
