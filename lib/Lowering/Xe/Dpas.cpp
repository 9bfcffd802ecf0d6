//===- Dpas.cpp - Matrix products as dpas instructions --------------------===//

#include "XeDistribution.h"

#include "mlir/Dialect/LLVMIR/XeVMDialect.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

/// By now tf32 is carried as f32, and no dpas takes f32 itself.
static xevm::ElemType getElemType(Type type, bool isOperand) {
  using xevm::ElemType;
  if (type.isF32())
    return isOperand ? ElemType::TF32 : ElemType::F32;
  if (!type.isInteger())
    return type.isF16() ? ElemType::F16 : ElemType::BF16;
  if (!isOperand)
    return ElemType::S32;
  return type.isUnsignedInteger() ? ElemType::U8 : ElemType::S8;
}

/// A lane's registers of A, of B and of the result are each a row-major matrix,
/// and an instruction takes a rectangle of each, in row-major order too.
LogicalResult XeDistribution::distribute(xegpu::DpasOp op) {
  Layout lhs = getLayout(op.getLhs()), rhs = getLayout(op.getRhs()),
         out = getLayout(op);
  if (lhs.getNumOwners(&Dim::lane) != kSubgroupSize ||
      rhs.getNumOwners(&Dim::lane) != kSubgroupSize ||
      out.getNumOwners(&Dim::lane) != kSubgroupSize)
    return emitError(op.getLoc())
           << "xegpu.dpas has a layout without lane_layout; run "
              "--laneflow-assign-layouts to complete it";
  Type input = op.getLhsType().getElementType(),
       output = op.getResultType().getElementType();
  DpasShape inst =
      *getDpasShape(input.isF32() ? b.getTF32Type() : input, output);
  int64_t rowsPerRegister = kSubgroupSize / inst.lanesPerRowOfA;
  int64_t rows = out.getDims()[0].getNumRegisters(),
          columns = out.getDims()[1].getNumRegisters();
  int64_t depth = op.getLhsType().getDimSize(1), steps = depth / inst.depth;

  // The 16-bit and 8-bit built-ins take A as shorts and B as ints.
  Type wordOfA = input.isF32() ? input : b.getI16Type(),
       wordOfB = input.isF32() ? input : b.getI32Type();
  Type wordOfC =
      output.isBF16() || output.isInteger() ? getStorageType(output) : output;
  auto types = xevm::MMATypesAttr::get(
      b.getContext(), getElemType(output, false), getElemType(input, true),
      getElemType(input, true), getElemType(output, false));

  SmallVector<Value> panelsOfB;
  int64_t packing =
      op.getRhsType().getRank() == 3 ? op.getRhsType().getDimSize(2) : 1;
  for (int64_t column : llvm::seq(columns)) {
    Registers all;
    for (int64_t k : llvm::seq(depth))
      all.push_back(
          get(op.getRhs())[(k / packing * columns + column) * packing +
                           k % packing]);
    for (int64_t step : llvm::seq(steps))
      panelsOfB.push_back(
          pack(ArrayRef(all).slice(step * inst.depth, inst.depth), wordOfB));
  }

  Value zero = fromStorage(b, b.integer(0, getStorageBits(output)), output);
  Registers result = op.hasAcc() ? Registers(get(op.getAcc()))
                                 : Registers(rows * columns, zero);
  for (int64_t row = 0, count = 0; row < rows; row += count) {
    // Vectors of one element have no built-in, so the last row is repeated.
    count = llvm::bit_floor<uint64_t>(
        std::min<int64_t>(rows - row, DpasShape::kMaxRows));
    int64_t padded = std::max(count, 2 * rowsPerRegister);
    auto getRow = [&](int64_t number) {
      return row + std::min(number, count - 1);
    };

    SmallVector<Value> panelsOfA;
    for (int64_t step : llvm::seq(steps)) {
      Registers panel;
      for (int64_t number = 0; number < padded; number += rowsPerRegister)
        llvm::append_range(
            panel,
            get(op.getLhs())
                .slice((getRow(number) / rowsPerRegister * steps + step) *
                           inst.packingOfA,
                       inst.packingOfA));
      panelsOfA.push_back(pack(panel, wordOfA));
    }
    auto shape = xevm::MMAShapeAttr::get(b.getContext(), padded, kSubgroupSize,
                                         inst.depth);
    for (int64_t column : llvm::seq(columns)) {
      Value sum = pack(llvm::map_to_vector(
                           llvm::seq(padded),
                           [&](int64_t number) {
                             return result[getRow(number) * columns + column];
                           }),
                       wordOfC);
      for (int64_t step : llvm::seq(steps))
        sum = xevm::MMAOp::create(b, sum.getType(), panelsOfA[step],
                                  panelsOfB[column * steps + step], sum, shape,
                                  types);
      Registers sums = unpack(sum, output);
      for (int64_t number : llvm::seq(count))
        result[getRow(number) * columns + column] = sums[number];
    }
  }
  set(op, result);
  return success();
}
