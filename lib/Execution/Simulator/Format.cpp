//===- Format.cpp - The element types of tensor cores ---------------------===//

#include "Format.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::laneflow::sim;

Format Format::get(StringRef name) {
  return llvm::StringSwitch<Format>(name)
      .Case("f16", {16, &APFloat::IEEEhalf()})
      .Case("bf16", {16, &APFloat::BFloat()})
      .Case("tf32", {32, &APFloat::FloatTF32()})
      .Case("f32", {32, &APFloat::IEEEsingle()})
      .Case("f64", {64, &APFloat::IEEEdouble()})
      .Case("e4m3", {8, &APFloat::Float8E4M3FN()})
      .Case("e5m2", {8, &APFloat::Float8E5M2()})
      .Case("s4", {4})
      .Case("u4", {4, nullptr, false})
      .Case("s8", {8})
      .Case("u8", {8, nullptr, false})
      .Case("s32", {32})
      .Default({});
}

/// A tf32 is the high bits of its register, and the others are ignored.
double Format::read(const void *elements, unsigned number) const {
  uint64_t bytes = 0;
  std::memcpy(&bytes, static_cast<const char *>(elements) + number * bits / 8,
              llvm::divideCeil(bits, 8));
  APInt code(bits, bytes >> number * bits % 8, /*isSigned=*/false,
             /*implicitTrunc=*/true);
  if (!semantics)
    return isSigned ? double(code.getSExtValue()) : double(code.getZExtValue());
  if (semantics == &APFloat::IEEEsingle())
    return code.bitsToFloat();
  unsigned width = APFloat::semanticsSizeInBits(*semantics);
  return APFloat(*semantics, code.extractBits(width, bits - width))
      .convertToDouble();
}

void Format::write(void *elements, unsigned number, double value,
                   bool saturates) const {
  auto code = uint64_t(0);
  if (semantics) {
    APFloat rounded(value);
    bool losesInfo = false;
    rounded.convert(*semantics, APFloat::rmNearestTiesToEven, &losesInfo);
    code = rounded.bitcastToAPInt().getZExtValue();
  } else {
    code = int64_t(saturates ? std::clamp<double>(value, INT32_MIN, INT32_MAX)
                             : value);
  }
  std::memcpy(static_cast<char *>(elements) + number * bits / 8, &code,
              bits / 8);
}
