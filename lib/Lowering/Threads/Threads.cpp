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

/// The type in which vectors of this scalar are cast as a whole.
static Type getCastType(Type scalar) {
  return scalar.isF16() || scalar.isF32() || scalar.isF64()
             ? scalar
             : getStorageType(scalar);
}

/// The vector that `scalars` are all the elements of, or null.
static Value findWhole(ArrayRef<Value> scalars) {
  auto split = scalars.front().getDefiningOp<vector::ToElementsOp>();
  return split && llvm::equal(split.getResults(), scalars) &&
                 split.getSource().getType().getRank() == 1
             ? split.getSource()
             : Value();
}

/// A vector of `scalars`, in their own type.
static Value makeWhole(IndexBuilder &b, ArrayRef<Value> scalars) {
  if (Value whole = findWhole(scalars))
    return whole;
  auto type =
      VectorType::get(int64_t(scalars.size()), scalars.front().getType());
  return vector::FromElementsOp::create(b, type, scalars);
}

/// A vector with the bits of `scalars`.
static Value gather(IndexBuilder &b, ArrayRef<Value> scalars) {
  Type scalar = scalars.front().getType(), element = getCastType(scalar);
  if (element == scalar)
    return makeWhole(b, scalars);
  auto type = VectorType::get(int64_t(scalars.size()), element);
  if (scalar.isBF16() || scalar.isFloat(8))
    return b.createOrFold<arith::BitcastOp>(type, makeWhole(b, scalars));
  return b.createOrFold<vector::FromElementsOp>(
      type, llvm::map_to_vector(
                scalars, [&](Value each) { return toStorage(b, each); }));
}

/// The inverse of `gather`.
static SmallVector<Value> scatter(IndexBuilder &b, Value all, Type scalar) {
  if (scalar.isBF16() || scalar.isFloat(8))
    all = b.createOrFold<arith::BitcastOp>(
        cast<VectorType>(all.getType()).clone(scalar), all);
  SmallVector<Value> scalars =
      vector::ToElementsOp::create(b, all).getResults();
  if (scalars.front().getType() != scalar)
    for (Value &each : scalars)
      each = fromStorage(b, each, scalar);
  return scalars;
}

static VectorType getVectorOf(Type element, int64_t bits) {
  return VectorType::get(bits / getStorageBits(element), element);
}

static Value recast(IndexBuilder &b, Value all, Type element) {
  auto type = cast<VectorType>(all.getType());
  if (type.getElementType() == element)
    return all;
  return b.createOrFold<vector::BitCastOp>(
      getVectorOf(element, type.getNumElements() *
                               getStorageBits(type.getElementType())),
      all);
}

Value laneflow::packWords(IndexBuilder &b, ArrayRef<Value> scalars, Type word) {
  return scalars.front().getType() == word
             ? makeWhole(b, scalars)
             : recast(b, gather(b, scalars), word);
}

SmallVector<Value> laneflow::unpackWords(IndexBuilder &b, Value words,
                                         Type scalar) {
  if (cast<VectorType>(words.getType()).getElementType() == scalar)
    return vector::ToElementsOp::create(b, words).getResults();
  return scatter(b, recast(b, words, getCastType(scalar)), scalar);
}

Value laneflow::packWord(IndexBuilder &b, ArrayRef<Value> scalars) {
  if (scalars.size() == 1)
    return toStorage(b, scalars.front());
  unsigned bits = getStorageBits(scalars.front().getType()),
           total = bits * scalars.size();
  bool wasCarried = llvm::all_of(scalars, [](Value scalar) {
    auto split = scalar.getDefiningOp<vector::ToElementsOp>();
    return split &&
           split.getSource().getDefiningOp<UnrealizedConversionCastOp>();
  });
  if (!wasCarried || findWhole(scalars) || scalars.front().getType().isF16())
    return b.createOrFold<LLVM::BitcastOp>(b.getIntegerType(total),
                                           gather(b, scalars));

  // Once a call is inlined, LLVM finds the word that was unpacked on its other
  // side only through shifts, unless it holds halves.
  Word result = Word(b, toStorage(b, scalars.front())).resize(total);
  for (auto [place, part] : llvm::drop_begin(llvm::enumerate(scalars)))
    result = result | Word(b, toStorage(b, part)).resize(total) << place * bits;
  return result;
}

SmallVector<Value> laneflow::unpackWord(IndexBuilder &b, Value word,
                                        Type scalar) {
  int64_t bits = word.getType().getIntOrFloatBitWidth();
  if (bits == getStorageBits(scalar))
    return {fromStorage(b, word, scalar)};
  return scatter(
      b,
      LLVM::BitcastOp::create(b, getVectorOf(getCastType(scalar), bits), word),
      scalar);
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
  auto move = [&](Value word) {
    Value source = b.convert(lane, b.getI32Type());
    return gpu::ShuffleOp::create(b, word, source, b.integer(warpSize, 32),
                                  mode)
        .getShuffleResult();
  };
  if (value.getType().isF32())
    return move(value);
  Value bits = toStorage(b, value);
  bits = resize(b, bits, std::max(32U, bits.getType().getIntOrFloatBitWidth()));
  return fromStorage(b, move(bits), value.getType());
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
