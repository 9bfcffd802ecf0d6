//===- Threads.cpp - Code for threads that work together ------------------===//

#include "Threads.h"
#include "Elements/Word.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::laneflow;

IntegerType laneflow::getStorageType(Type scalar) {
  return IntegerType::get(scalar.getContext(), getStorageBits(scalar));
}

static Value resize(IndexBuilder &b, Value value, unsigned bits) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  if (width < bits)
    return b.createOrFold<arith::ExtUIOp>(b.getIntegerType(bits), value);
  return width == bits
             ? value
             : b.createOrFold<arith::TruncIOp>(b.getIntegerType(bits), value);
}

static Value reinterpret(IndexBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (type.isInteger() && value.getType().isInteger())
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  return b.createOrFold<arith::BitcastOp>(type, value);
}

Value laneflow::toStorage(IndexBuilder &b, Value scalar) {
  Type type = scalar.getType();
  if (type.isIndex())
    return b.convert(scalar, b.getI64Type());
  return resize(
      b, reinterpret(b, scalar, b.getIntegerType(type.getIntOrFloatBitWidth())),
      getStorageBits(type));
}

Value laneflow::fromStorage(IndexBuilder &b, Value bits, Type scalar) {
  if (scalar.isIndex())
    return b.convert(bits, scalar);
  return reinterpret(b, resize(b, bits, scalar.getIntOrFloatBitWidth()),
                     scalar);
}

Value laneflow::packWord(IndexBuilder &b, ArrayRef<Value> scalars) {
  auto bits = llvm::map_to_vector(
      scalars, [&](Value scalar) { return toStorage(b, scalar); });
  if (bits.size() == 1)
    return bits.front();
  auto type = VectorType::get(int64_t(bits.size()), bits.front().getType());
  Type word = b.getIntegerType(bits.size() * type.getElementTypeBitWidth());
  Value all = b.createOrFold<vector::FromElementsOp>(type, bits);
  bool wasCarried = llvm::all_of(scalars, [](Value scalar) {
    return scalar.getDefiningOp<vector::ToElementsOp>();
  });
  if (!wasCarried || !all.getDefiningOp<vector::FromElementsOp>())
    return b.createOrFold<LLVM::BitcastOp>(word, all);

  // Once a call is inlined, LLVM finds the word that was unpacked on its other
  // side only through shifts.
  Word result = Word(b, bits.front()).resize(word.getIntOrFloatBitWidth());
  for (auto [place, part] : llvm::drop_begin(llvm::enumerate(bits)))
    result = result | Word(b, part).resize(result.getWidth())
                          << place * type.getElementTypeBitWidth();
  return result;
}

SmallVector<Value> laneflow::unpackWord(IndexBuilder &b, Value word,
                                        Type scalar) {
  int64_t count =
      word.getType().getIntOrFloatBitWidth() / getStorageBits(scalar);
  if (count == 1)
    return {fromStorage(b, word, scalar)};
  Value all = LLVM::BitcastOp::create(
      b, VectorType::get(count, getStorageType(scalar)), word);
  return llvm::map_to_vector<6>(
      vector::ToElementsOp::create(b, all).getResults(),
      [&](Value bits) { return fromStorage(b, bits, scalar); });
}

bool laneflow::isShuffleable(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    type = vector.getElementType();
  return type.isIndex() ||
         (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
}

Value laneflow::shuffle(IndexBuilder &b, Value value, gpu::ShuffleMode mode,
                        IndexBuilder::Operand lane, int64_t warpSize) {
  if (auto vector = dyn_cast<VectorType>(value.getType())) {
    SmallVector<Value> elements =
        vector::ToElementsOp::create(b, value).getResults();
    for (Value &element : elements)
      element = shuffle(b, element, mode, lane, warpSize);
    return vector::FromElementsOp::create(b, vector, elements);
  }
  Value bits = toStorage(b, value);
  bits = resize(b, bits, std::max(32U, bits.getType().getIntOrFloatBitWidth()));
  Value source = b.convert(lane, b.getI32Type());
  Value moved =
      gpu::ShuffleOp::create(b, bits, source, b.integer(warpSize, 32), mode)
          .getShuffleResult();
  return fromStorage(b, moved, value.getType());
}

Value laneflow::allocateShared(IndexBuilder &b, ArrayRef<int64_t> shape,
                               Type element) {
  auto space =
      gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
  return memref::AllocaOp::create(
      b, MemRefType::get(shape, element, AffineMap(), space));
}

Index laneflow::getThreadNumber(IndexBuilder &b) {
  Index number = gpu::ThreadIdOp::create(b, gpu::Dimension::z).getResult();
  for (gpu::Dimension dim : {gpu::Dimension::y, gpu::Dimension::x}) {
    number = b.mul(number, gpu::BlockDimOp::create(b, dim).getResult());
    number = b.add(number, gpu::ThreadIdOp::create(b, dim).getResult());
  }
  return number;
}
