//===- Array.cpp - Arguments and results of a program ---------------------===//

#include "laneflow/Execution/Array.h"
#include "laneflow/Selection/CostGraph.h"
#include "laneflow/Target/Chip.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;

static Type getPart(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}

bool Array::supports(Type element) {
  Type part = getPart(element);
  return element.isIndex() || ((element.isInteger() || isa<FloatType>(part)) &&
                               part.getIntOrFloatBitWidth() - 1 < 64);
}

Type Array::getPartType() const { return getPart(element); }

void Array::allocate(size_t bytes) {
  storage = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes, "",
                                                              llvm::Align(128));
  if (!storage)
    llvm::report_bad_alloc_error("an array does not fit in memory");
  std::memset(storage->getBufferStart(), 0, bytes);
}

llvm::Expected<Array> Array::create(Type type, ArrayRef<int64_t> shape) {
  Array array;
  array.element = getElementTypeOrSelf(type);
  auto memref = dyn_cast<MemRefType>(type);
  array.strides.assign(shape.size(), ShapedType::kDynamic);
  if (!supports(array.element) || isa<VectorType>(type) ||
      (memref && !memref.isStrided()) ||
      (isa<ShapedType>(type) && !cast<ShapedType>(type).hasRank()))
    return llvm::createStringError(
        llvm::formatv("{0} cannot be passed; use a number of at most 64 bits, "
                      "or a ranked and "
                      "strided array of them",
                      type));
  if (auto real = dyn_cast<FloatType>(array.getPartType()))
    array.semantics =
        real.isTF32() ? &APFloat::IEEEsingle() : &real.getFloatSemantics();
  array.elementBytes = getStorageBits(array.element) / 8;
  array.partBytes = getStorageBits(array.getPartType()) / 8;
  array.shape.assign(shape);
  if (memref)
    std::tie(array.strides, array.offset) = memref.getStridesAndOffset();

  // Open strides step over everything that the others span.
  int64_t span = 1, backwards = 0;
  auto extend = [&](int64_t size, int64_t stride) {
    Cost length = scaleCost(std::max<int64_t>(size - 1, 0), std::abs(stride));
    span = addCosts(span, length);
    backwards = addCosts(backwards, stride < 0 ? length : 0);
  };
  for (auto [size, stride] : llvm::zip(shape, array.strides))
    if (ShapedType::isStatic(stride))
      extend(size, stride);
  for (auto [size, stride] : llvm::reverse(llvm::zip(shape, array.strides)))
    if (ShapedType::isDynamic(stride))
      extend(size, stride = span);
  if (ShapedType::isDynamic(array.offset))
    array.offset = backwards;

  Cost bytes = scaleCost(addCosts(std::min(array.offset, kMaxCost), span),
                         array.elementBytes);
  if (array.offset < backwards)
    return llvm::createStringError(llvm::formatv(
        "{0} starts before its buffer; give it a larger offset", type));
  if (bytes > kMaxBytes)
    return llvm::createStringError(
        llvm::formatv("{0} needs more than the limit of {1} GiB; check a "
                      "smaller size, or compile to a .so",
                      type, kMaxBytes >> 30));
  array.allocate(bytes);
  return array;
}

/// Visits the addresses of a strided array in row-major order.
static void walk(char *address, ArrayRef<int64_t> shape,
                 ArrayRef<int64_t> strides, int64_t bytes,
                 function_ref<void(char *)> visit) {
  if (shape.empty())
    return visit(address);
  for (int64_t i = 0; i < shape.front();
       ++i, address += strides.front() * bytes) {
    if (shape.size() == 1)
      visit(address);
    else
      walk(address, shape.drop_front(), strides.drop_front(), bytes, visit);
  }
}

void Array::forEach(function_ref<void(char *)> visit) const {
  walk(storage->getBufferStart() + offset * elementBytes, shape, strides,
       elementBytes, visit);
}

void Array::forEachPart(function_ref<void(char *)> visit) const {
  if (partBytes == elementBytes)
    return forEach(visit);
  forEach([&](char *address) {
    visit(address);
    visit(address + partBytes);
  });
}

llvm::Expected<Array> Array::copyOf(MemRefType type,
                                    ArrayRef<int64_t> descriptor) {
  ArrayRef<int64_t> shape = descriptor.slice(3, type.getRank());
  llvm::Expected<Array> array =
      create(MemRefType::get(shape, type.getElementType()), shape);
  if (!array)
    return array;
  int64_t bytes = array->elementBytes;
  char *next = array->storage->getBufferStart();
  walk(llvm::bit_cast<char *>(descriptor[1]) + descriptor[2] * bytes, shape,
       descriptor.slice(3 + type.getRank(), type.getRank()), bytes,
       [&](char *element) { next = std::copy_n(element, bytes, next); });
  return array;
}

Array Array::clone() const {
  Array copy;
  std::tie(copy.element, copy.semantics, copy.elementBytes, copy.partBytes,
           copy.offset, copy.shape, copy.strides) =
      std::tie(element, semantics, elementBytes, partBytes, offset, shape,
               strides);
  copy.allocate(storage->getBufferSize());
  llvm::copy(storage->getBuffer(), copy.storage->getBufferStart());
  return copy;
}

int64_t Array::getNumElements() const { return llvm::product_of(shape); }

SmallVector<int64_t> Array::getDescriptor() const {
  auto base = llvm::bit_cast<int64_t>(storage->getBufferStart());
  SmallVector<int64_t> fields = {base, base, offset};
  fields.append(shape);
  fields.append(strides);
  return fields;
}

/// A number is in the low bits of its bytes.
static APInt readBits(const char *address, int64_t bytes, unsigned width) {
  uint64_t bits = 0;
  std::memcpy(&bits, address, bytes);
  return {width, bits, /*isSigned=*/false, /*implicitTrunc=*/true};
}

static APFloat readReal(const char *address, int64_t bytes,
                        const llvm::fltSemantics &semantics) {
  return {semantics,
          readBits(address, bytes, APFloat::semanticsSizeInBits(semantics))};
}

int64_t Array::getInteger(const char *address) const {
  APInt bits = readBits(address, partBytes,
                        element.isInteger() ? element.getIntOrFloatBitWidth()
                                            : partBytes * 8);
  return element.isUnsignedInteger() || element.isInteger(1) || semantics
             ? int64_t(bits.getZExtValue())
             : bits.getSExtValue();
}

void Array::setInteger(char *address, int64_t value) const {
  std::memcpy(address, &value, partBytes);
}

double Array::getReal(const char *address) const {
  uint64_t bits = 0;
  std::memcpy(&bits, address, partBytes);
  if (partBytes == sizeof(double))
    return llvm::bit_cast<double>(bits);
  if (partBytes == sizeof(float) || semantics == &APFloat::BFloat())
    return llvm::bit_cast<float>(uint32_t(bits << (32 - 8 * partBytes)));
  // APFloat would widen the NaN of a type without a fraction to infinity.
  APFloat real = readReal(address, partBytes, *semantics);
  return real.isNaN() ? NAN : real.convertToDouble();
}

void Array::setReal(char *address, double value) const {
  if (partBytes == sizeof(float))
    return setInteger(address, llvm::bit_cast<uint32_t>(float(value)));
  // APFloat takes no value for which a type has no counterpart.
  double largest = APFloat::getLargest(*semantics).convertToDouble();
  if (!APFloat::semanticsHasNaN(*semantics))
    value = std::isnan(value) ? largest : std::clamp(value, -largest, largest);
  if (!APFloat::semanticsHasSignedRepr(*semantics))
    value = value < 0 ? NAN : std::abs(value);
  APFloat real(value);
  bool losesInfo = false;
  real.convert(*semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  setInteger(address, int64_t(real.bitcastToAPInt().getZExtValue()));
}

std::string Array::format(const char *address) const {
  if (!semantics)
    return std::to_string(getInteger(address));
  SmallString<32> text;
  readReal(address, partBytes, *semantics).toString(text);
  if (partBytes != elementBytes) {
    SmallString<32> imaginary;
    readReal(address + partBytes, partBytes, *semantics).toString(imaginary);
    bool hasSign = imaginary.starts_with("-") || imaginary.starts_with("+");
    text.append({hasSign ? "" : "+", imaginary, "j"});
  }
  return text.str().str();
}

/// Reads `1.5`, `-2j` or `1.5-2j`, as Python does.
static std::optional<std::array<double, 2>> parseComplex(StringRef text) {
  std::array<double, 2> parts{};
  if (!text.consume_back("j"))
    return text.getAsDouble(parts[0]) ? std::nullopt : std::optional(parts);
  for (size_t split : llvm::seq(text.size()))
    if ((split == 0 || (StringRef("+-").contains(text[split]) &&
                        !text.take_front(split).getAsDouble(parts[0]))) &&
        !text.drop_front(split).getAsDouble(parts[1]))
      return parts;
  return std::nullopt;
}

llvm::Expected<Array> laneflow::parseArgument(StringRef text, Type type) {
  int64_t integer = 0;
  uint64_t large = 0;
  double real = 0;
  if (isa<ShapedType>(type) || text.ends_with_insensitive(".npy"))
    return readNpy(text, type);
  llvm::Expected<Array> array = Array::create(type, {});
  if (!array)
    return array;

  if (isa<FloatType>(type)) {
    if (text.getAsDouble(real))
      return llvm::createStringError("'" + text + "' is not a number");
    array->forEach([&](char *address) { array->setReal(address, real); });
    return array;
  }
  if (isa<ComplexType>(type)) {
    std::optional<std::array<double, 2>> parts = parseComplex(text);
    if (!parts)
      return llvm::createStringError("'" + text +
                                     "' is not a complex number like 1.5-2j");
    const double *next = parts->data();
    array->forEachPart(
        [&](char *address) { array->setReal(address, *next++); });
    return array;
  }
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  StringRef digits = text == "true" ? "1" : text == "false" ? "0" : text;
  bool fits = (!digits.getAsInteger(10, integer) &&
               llvm::isIntN(bits, integer) && !type.isUnsignedInteger()) ||
              (!digits.getAsInteger(10, large) && llvm::isUIntN(bits, large));
  if (!fits)
    return llvm::createStringError(
        llvm::formatv("'{0}' is not a whole number that fits {1}", text, type));
  array->forEach([&](char *address) {
    array->setInteger(address, large ? int64_t(large) : integer);
  });
  return array;
}
