//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// The format is described in the NumPy reference, `numpy.lib.format`.
//
//===----------------------------------------------------------------------===//

#include "laneflow/Execution/Array.h"
#include "laneflow/Selection/CostGraph.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::laneflow;

static constexpr StringLiteral kMagic = "\x93NUMPY";

static bool travelsAsFloat32(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return !complex.getElementType().isF64();
  return isa<FloatType>(element) && !element.isF16() && !element.isF64();
}

/// The type code without its byte order, such as `f4`.
static std::string getTypeCode(Type element) {
  if (isa<ComplexType>(element))
    return travelsAsFloat32(element) ? "c8" : "c16";
  if (travelsAsFloat32(element))
    return "f4";
  if (element.isInteger(1))
    return "b1";
  int bytes = getStorageBits(element) / 8;
  return (isa<FloatType>(element)       ? "f"
          : element.isUnsignedInteger() ? "u"
                                        : "i") +
         std::to_string(bytes);
}

static std::string describeTypeCode(StringRef code) {
  constexpr std::array<std::pair<StringLiteral, StringLiteral>, 4> kKinds = {
      {{"c", "complex"}, {"f", "float"}, {"i", "int"}, {"u", "uint"}}};
  unsigned bytes = 0;
  for (auto [letter, name] : kKinds)
    if (code.starts_with(letter) && !code.drop_front().getAsInteger(10, bytes))
      return (name + Twine(bytes * 8)).str();
  return code == "b1" ? "bool" : ("'" + code + "'").str();
}

static std::string formatShape(ArrayRef<int64_t> shape) {
  return llvm::formatv("({0}{1})", llvm::iterator_range(shape),
                       shape.size() == 1 ? "," : "");
}

namespace {
struct Header {
  StringRef code;
  bool isBigEndian, isColumnMajor;
  SmallVector<int64_t> shape;
};
} // namespace

/// Leaves the data in `file`.
static llvm::Expected<Header> parseHeader(StringRef &file) {
  if (!file.consume_front(kMagic))
    return llvm::createStringError(
        "it is not a .npy file; write it with numpy.save");
  size_t lengthBytes = file.starts_with("\1") ? 2 : 4;
  uint32_t length = 0;
  if (file.size() >= 2 + lengthBytes)
    std::memcpy(&length, file.data() + 2, lengthBytes);
  if (file.size() < 2 + lengthBytes + length)
    return llvm::createStringError("it is truncated inside its header");
  StringRef text = file.substr(2 + lengthBytes, length);
  file = file.drop_front(2 + lengthBytes + length);

  SmallVector<StringRef> type, order, shape, sizes;
  if (!llvm::Regex("['\"]descr['\"] *: *['\"]([<>|=]?)([^'\"]+)")
           .match(text, &type) ||
      !llvm::Regex("['\"]fortran_order['\"] *: *(True|False)")
           .match(text, &order) ||
      !llvm::Regex("['\"]shape['\"] *: *\\(([0-9L, ]*)\\)").match(text, &shape))
    return llvm::createStringError(
        "its header does not describe a plain array of numbers");
  Header header{type[2], type[1] == ">", order[1] == "True"};
  llvm::SplitString(shape[1], sizes, "L, ");
  for (StringRef size : sizes)
    if (size.getAsInteger(10, header.shape.emplace_back()))
      return llvm::createStringError("its shape is too large");
  return header;
}

static llvm::Expected<Array> parseNpy(StringRef file, Type type) {
  llvm::Expected<Header> header = parseHeader(file);
  if (!header)
    return header.takeError();
  Type element = getElementTypeOrSelf(type);
  auto shaped = dyn_cast<ShapedType>(type);
  if (!Array::supports(element) || (shaped && !shaped.hasRank()))
    return Array::create(type, {});
  if (failed(verifyCompatibleShape(
          header->shape, shaped ? shaped.getShape() : ArrayRef<int64_t>())))
    return llvm::createStringError(
        llvm::formatv("it has shape {0}, but the parameter is {1}",
                      formatShape(header->shape), type));
  std::string code = getTypeCode(element);
  bool onlySignDiffers = element.isSignlessInteger() && code[0] == 'i' &&
                         header->code == "u" + code.substr(1);
  if (header->code != code && !onlySignDiffers)
    return llvm::createStringError(llvm::formatv(
        "it holds {0}, but {1} takes {2}; convert it with astype",
        describeTypeCode(header->code), type, describeTypeCode(code)));

  int64_t parts = isa<ComplexType>(element) ? 2 : 1;
  int64_t needed = std::stoi(code.substr(1)), bytes = needed / parts;
  for (int64_t size : header->shape)
    needed = scaleCost(needed, size);
  if (int64_t(file.size()) < needed)
    return llvm::createStringError(llvm::formatv(
        "it is truncated: its shape needs {0} bytes of data and it has {1}",
        needed, file.size()));
  llvm::Expected<Array> array = Array::create(type, header->shape);
  if (!array || needed == 0)
    return array;

  SmallVector<int64_t> weights = computeSuffixProduct(header->shape);
  int64_t next = 0;
  bool isConverted = travelsAsFloat32(element) && !array->getPartType().isF32();
  std::optional<int64_t> misfit;
  array->forEachPart([&](char *address) {
    int64_t part = next % parts, position = next++ / parts;
    if (header->isColumnMajor) {
      SmallVector<int64_t> index = delinearize(position, weights);
      position = 0;
      for (auto [digit, size] : llvm::reverse(llvm::zip(index, header->shape)))
        position = position * size + digit;
    }
    std::array<char, 8> value{};
    std::copy_n(file.data() + (position * parts + part) * bytes, bytes,
                value.begin());
    if (header->isBigEndian)
      std::reverse(value.begin(), value.begin() + bytes);
    if (isConverted)
      array->setReal(address, llvm::support::endian::read<float>(
                                  value.data(), llvm::endianness::native));
    else
      std::copy_n(value.begin(), bytes, address);
    if (!element.isInteger() || element.isInteger(1))
      return;
    // A signless type takes values of either range.
    auto bits = llvm::bit_cast<uint64_t>(value);
    int64_t number = header->code[0] == 'i'
                         ? llvm::SignExtend64(bits, bytes * 8)
                         : int64_t(bits);
    if (number != array->getInteger(address) &&
        !(element.isSignlessInteger() &&
          llvm::isUIntN(element.getIntOrFloatBitWidth(), number)))
      misfit = number;
  });
  if (misfit)
    return llvm::createStringError(llvm::formatv(
        "it holds {0}, which does not fit {1}", *misfit, element));
  return array;
}

llvm::Expected<Array> laneflow::readNpy(StringRef path, Type type) {
  auto file = llvm::MemoryBuffer::getFile(path);
  llvm::Expected<Array> array = file ? parseNpy((*file)->getBuffer(), type)
                                     : llvm::errorCodeToError(file.getError());
  if (!array)
    return llvm::createStringError("cannot use '" + path +
                                   "': " + toString(array.takeError()));
  return array;
}

void laneflow::writeNpy(const Array &array, raw_ostream &os) {
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  std::string code = getTypeCode(array.getElementType());
  std::string header = llvm::formatv(
      "{{'descr': '{0}{1}', 'fortran_order': False, 'shape': {2}, }",
      code.substr(1) == "1" ? '|' : '<', code, formatShape(array.getShape()));
  header.resize(llvm::alignTo(kPrefixBytes + header.size() + 1, kAlignment) -
                    kPrefixBytes - 1,
                ' ');
  os << kMagic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(os, header.size() + 1,
                                         llvm::endianness::little);
  os << header << '\n';

  Type part = array.getPartType();
  bool isConverted = travelsAsFloat32(array.getElementType()) && !part.isF32();
  array.forEachPart([&](char *address) {
    uint64_t bits =
        isConverted ? llvm::bit_cast<uint32_t>(float(array.getReal(address)))
                    : array.getInteger(address);
    os.write(reinterpret_cast<const char *>(&bits),
             isConverted ? sizeof(float) : array.getPartBytes());
  });
}
