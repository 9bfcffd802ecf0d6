//===- Bounds.cpp - How far each element of an output may be off ----------===//

#include "Bounds.h"
#include "Reference/Rounding.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;

/// A run that flips just what the lowered code flips must still cover it.
static constexpr double kMargin = 1.25;

Bounds::Seen Bounds::classify(double value) {
  return std::isfinite(value) ? kFinite
         : std::isnan(value)  ? kNaN
         : value > 0          ? kPlus
                              : kMinus;
}

Bounds::Bounds(const Array &given, Type type, double looseness)
    : shape(given.getShape()), looseness(looseness) {
  if (auto real = dyn_cast<FloatType>(type))
    format = &real.getFloatSemantics();
  given.forEachPart([&](char *address) {
    if (!format)
      whole.push_back(given.getInteger(address));
    truth.push_back(format ? given.getReal(address) : double(whole.back()));
    seen.push_back(classify(truth.back()));
  });
  errors.resize(truth.size());
  if (looseness == 0 || !format)
    return;
  // A low quantile, which a mask of huge values does not raise.
  std::vector<double> sizes;
  for (double value : truth)
    if (value != 0 && std::isfinite(value))
      sizes.push_back(std::abs(value));
  auto quartile = sizes.begin() + ptrdiff_t(sizes.size() / 4);
  std::nth_element(sizes.begin(), quartile, sizes.end());
  typical = sizes.empty() ? 0 : 2 * *quartile;
}

void Bounds::widen(const Array &sample) {
  if (sample.getShape() != ArrayRef(shape))
    return;
  size_t position = 0;
  sample.forEachPart([&](char *address) {
    double error = 0;
    if (format) {
      double value = sample.getReal(address);
      seen[position] |= classify(value);
      // Beside a value that is not finite, any finite one has to do.
      if (std::isfinite(value))
        error = std::isfinite(truth[position])
                    ? std::abs(value - truth[position])
                    : INFINITY;
    } else if (int64_t value = sample.getInteger(address);
               value != whole[position]) {
      error = std::max(std::abs(double(value) - truth[position]), 1.0);
    }
    isInexact |= error != 0;
    errors[position] = std::max(errors[position], error);
    ++position;
  });
}

/// The last rounding of a computed array may go either way. With 8 bits or
/// fewer, that would be too much to grant to every element.
double Bounds::getBound(size_t position) const {
  double bound = kMargin * errors[position], value = truth[position];
  if (!format || !std::isfinite(value))
    return bound;
  bool isFine = APFloat::semanticsSizeInBits(*format) > 8;
  return bound + looseness * (std::abs(value) + typical) +
         (isInexact && isFine && value != 0 ? reference::getUlp(value, *format)
                                            : 0);
}

bool Bounds::allows(size_t position, double value) const {
  double wanted = truth[position], bound = getBound(position);
  if (value == wanted || std::abs(value - wanted) <= bound)
    return std::isfinite(value) || (seen[position] & classify(value));
  if (std::isfinite(value))
    return std::isinf(bound) ||
           value == reference::roundToNearest(wanted, *format);
  // A sum keeps its range until it is stored.
  return (seen[position] & classify(value)) ||
         classify(reference::roundToNearest(
             wanted + std::copysign(bound, wanted), *format)) ==
             classify(value);
}

std::string Bounds::findMismatch(const Twine &name, const Array &actual) const {
  if (actual.getShape() != ArrayRef(shape))
    return llvm::formatv("{0} has shape [{1}], but the source gives [{2}]",
                         name, llvm::iterator_range(actual.getShape()),
                         llvm::iterator_range(shape));
  size_t parts = actual.getElementBytes() / actual.getPartBytes(), position = 0;
  int64_t differing = 0;
  std::string first;
  auto agrees = [&](size_t number, const char *address) {
    if (format)
      return allows(number, actual.getReal(address));
    int64_t value = actual.getInteger(address);
    return value == whole[number] ||
           (errors[number] != 0 &&
            std::abs(double(value) - truth[number]) <= getBound(number));
  };
  auto describe = [&] {
    std::string text =
        format
            ? llvm::formatv("{0}", llvm::format("%.9g", truth[position])).str()
            : std::to_string(whole[position]);
    llvm::raw_string_ostream os(text);
    if (parts == 2)
      os << llvm::format("%+.9gj", truth[position + 1]);
    if (double bound = getBound(position); bound != 0)
      os << llvm::format(", give or take %.2g", bound);
    return text;
  };
  actual.forEach([&](char *address) {
    bool isRight =
        agrees(position, address) &&
        (parts == 1 || agrees(position + 1, address + actual.getPartBytes()));
    if (!isRight && differing++ == 0)
      first = llvm::formatv(
          "{0}[{1}] is {2}, but the source gives {3}", name,
          llvm::iterator_range(delinearize(int64_t(position / parts),
                                           computeSuffixProduct(shape))),
          actual.format(address), describe());
    position += parts;
  });
  return differing ? llvm::formatv("{0} ({1} of {2} elements differ)", first,
                                   differing, position / parts)
                         .str()
                   : "";
}

double Bounds::getWorth() const {
  if (truth.empty())
    return 1;
  if (llvm::all_of(truth, [](double value) { return value == 0; }))
    return 0.5;
  double worth = 0;
  for (double value : truth)
    worth += std::isfinite(value) ? 1 : std::isinf(value) ? 0.5 : 0;
  return worth / double(truth.size());
}

bool Bounds::isAllNaN() const { return getWorth() == 0; }

bool Bounds::isAllInfinite() const {
  return !truth.empty() && llvm::none_of(truth, [](double value) {
    return std::isfinite(value);
  });
}

bool Bounds::isLostInRounding() const {
  // A value that is zero in exact arithmetic is still held to be small.
  constexpr double kSmall = 1e-3, kNearlyAll = 0.99;
  auto lost = llvm::count_if(llvm::seq(truth.size()), [&](size_t position) {
    return std::isnan(truth[position]) ||
           getBound(position) > std::max(std::abs(truth[position]), kSmall);
  });
  return format && double(lost) > kNearlyAll * double(truth.size());
}
