//===- Mma.cpp - Matrix products as mma.sync instructions -----------------===//

#include "NvidiaDistribution.h"
#include "Ptx.h"
#include "Threads/Elements/FloatCodes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::nvidia;

Value nvidia::packFactors(IndexBuilder &b, ArrayRef<Value> values, Type type) {
  if (!type.isTF32())
    return packWord(b, values);
  return NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), values.front(),
                                            NVVM::FPRoundingMode::RNA);
}

/// The rows of A or the columns of B, each as its words along K. Floats of 8
/// bits that are `widened` give a word of their even elements and one of their
/// odd ones: the order along K does not matter if both operands have it.
static SmallVector<Registers> packLines(IndexBuilder &b, Matrix &matrix,
                                        bool byRow, Type type, bool widened) {
  int64_t packing = 32 / getStorageBits(type);
  SmallVector<Registers> lines(byRow ? matrix.rows : matrix.columns);
  for (auto [line, words] : llvm::enumerate(lines)) {
    Registers all;
    for (int64_t k : llvm::seq(byRow ? matrix.columns : matrix.rows))
      all.push_back(byRow ? matrix(int64_t(line), k)
                          : matrix(k, int64_t(line)));
    for (ArrayRef left(all); !left.empty(); left = left.drop_front(packing)) {
      Word word(b, packFactors(b, left.take_front(packing), type));
      if (widened)
        words.append(
            {widenToHalves(b, word << 8, type), widenToHalves(b, word, type)});
      else if (type.isF16())
        words.push_back(
            b.createOrFold<LLVM::BitcastOp>(VectorType::get(2, type), word));
      else
        words.push_back(word);
    }
  }
  return lines;
}

static NVVM::MMATypes getMmaType(Type type) {
  using NVVM::MMATypes;
  if (type.isInteger())
    return type.isUnsignedInteger() ? MMATypes::u8 : MMATypes::s8;
  if (type.isTF32())
    return MMATypes::tf32;
  return type.isF16() ? MMATypes::f16 : MMATypes::bf16;
}

/// PTX ISA: floats of 8 bits in "mma", and integers of both signs in
/// "wgmma.mma_async", came with version 8.4.
void NvidiaDistribution::requirePtx84() {
  requirePtx(graph.getUnits().front()->getParentOfType<gpu::GPUModuleOp>(),
             "+ptx84");
}

static Value emitMma(IndexBuilder &b, std::array<Type, 2> types, ValueRange lhs,
                     ValueRange rhs, ValueRange sums) {
  Type result = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(sums.getTypes()));
  // `nvvm.mma.sync` does not verify with these types.
  if (types[0].isFloat(8)) {
    StringRef name = isa<Float8E5M2Type>(types[0]) ? "e5m2." : "e4m3.";
    return LLVM::CallIntrinsicOp::create(
               b, result,
               b.getStringAttr("llvm.nvvm.mma.m16n8k32.row.col.f32." + name +
                               name + "f32"),
               llvm::to_vector(llvm::concat<Value>(lhs, rhs, sums)))
        .getResult(0);
  }
  return NVVM::MmaOp::create(
      b, result, lhs, rhs, sums,
      ArrayRef<int64_t>{16, 8, 256 / getStorageBits(types[0])}, std::nullopt,
      types[0].isInteger() ? std::optional(NVVM::MMAIntOverflow::wrapped)
                           : std::nullopt,
      std::array{getMmaType(types[0]), getMmaType(types[1])},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
}

/// An instruction takes two rows of A and of the sums, a column of B, and two
/// words along K.
LogicalResult NvidiaDistribution::multiply(Product &product) {
  std::array<Type, 2> types = product.types;
  bool widens = types[0].isFloat(8) && !workgroup->chip->hasFp8;
  SmallVector<Registers> rows = packLines(b, product.a, true, types[0], widens),
                         columns =
                             packLines(b, product.b, false, types[1], widens);
  if (widens)
    types.fill(b.getF16Type());
  if (types[0].isFloat(8))
    requirePtx84();

  int64_t ways = product.interleave;
  for (size_t k = 0; k < rows.front().size(); k += 2) {
    for (int64_t row = 0; row < product.sums.rows; row += 2) {
      std::array lhs = {rows[row][k], rows[row + 1][k], rows[row][k + 1],
                        rows[row + 1][k + 1]};
      for (auto [number, words] : llvm::enumerate(columns)) {
        int64_t column =
            int64_t(number) / ways * 2 * ways + int64_t(number) % ways;
        std::array sums = {&product.sums(row, column),
                           &product.sums(row, column + ways),
                           &product.sums(row + 1, column),
                           &product.sums(row + 1, column + ways)};
        Value all = emitMma(b, types, lhs, ArrayRef(words).slice(k, 2),
                            llvm::to_vector(llvm::make_pointee_range(sums)));
        products.insert(all.getDefiningOp());
        for (auto [place, sum] : llvm::enumerate(sums))
          *sum = LLVM::ExtractValueOp::create(b, all, place);
      }
    }
  }
  return success();
}
