//===- Check.cpp - Lowered code against its source ------------------------===//

#include "laneflow/Execution/Check.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;

/// Another order of operations may change the last bits of each rounding. This
/// allows for some dozens of them in a wide type and a few in a narrow one.
static double getTolerance(Type element) {
  if (element.isBF16())
    return 3e-2;
  if (element.isF16() || element.isTF32())
    return 4e-3;
  return element.isF32() ? 1e-4 : 1e-11;
}

/// The tolerance of the narrowest type that the module rounds anything to.
static double getRoundingTolerance(ModuleOp module) {
  double tolerance = 0;
  module.walk([&](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    if ((dialect != "arith" && dialect != "math") ||
        op->hasTrait<OpTrait::ConstantLike>())
      return;
    for (Type type : op->getResultTypes())
      if (isa<FloatType>(getElementTypeOrSelf(type)))
        tolerance =
            std::max(tolerance, getTolerance(getElementTypeOrSelf(type)));
  });
  return tolerance;
}

/// A sum that cancels has the error of its terms, so the tolerance is relative
/// to the element and to the mean magnitude of the array together.
static std::string compare(const Twine &name, const Array &actual,
                           const Array &expected, double rounding) {
  if (actual.getShape() != expected.getShape())
    return llvm::formatv("{0} has shape [{1}], but the source gives [{2}]",
                         name, llvm::iterator_range(actual.getShape()),
                         llvm::iterator_range(expected.getShape()));
  std::vector<const char *> wanted;
  wanted.reserve(expected.getNumElements());
  expected.forEach([&](char *address) { wanted.push_back(address); });

  bool isReal = isa<FloatType>(expected.getElementType());
  double tolerance =
      std::max(rounding, getTolerance(expected.getElementType()));
  std::optional<double> magnitude;
  auto isClose = [&](const char *a, const char *b) {
    if (std::memcmp(a, b, actual.getElementBytes()) == 0)
      return true;
    if (!isReal)
      return actual.getInteger(a) == expected.getInteger(b);
    if (!magnitude) {
      magnitude = 0;
      for (const char *address : wanted)
        if (double value = expected.getReal(address); std::isfinite(value))
          *magnitude += std::abs(value) / double(wanted.size());
    }
    double x = actual.getReal(a), y = expected.getReal(b);
    return (std::isnan(x) && std::isnan(y)) ||
           (std::isfinite(y) &&
            std::abs(x - y) <= tolerance * (std::abs(y) + *magnitude));
  };

  int64_t position = 0, differing = 0;
  std::string first;
  actual.forEach([&](char *address) {
    if (!isClose(address, wanted[position]) && differing++ == 0)
      first = llvm::formatv(
          "{0}[{1}] is {2}, but the source gives {3}", name,
          llvm::iterator_range(
              delinearize(position, computeSuffixProduct(actual.getShape()))),
          actual.format(address), expected.format(wanted[position]));
    ++position;
  });
  return differing ? llvm::formatv("{0} ({1} of {2} elements differ)", first,
                                   differing, position)
                         .str()
                   : "";
}

static FailureOr<std::string> runTrial(Program &lowered, Program &reference,
                                       ArrayRef<Array> inputs,
                                       double rounding) {
  std::vector<Array> actual;
  for (const Array &input : inputs)
    actual.push_back(input.clone());
  // The simulator goes first, as it says where an access is out of bounds.
  FailureOr<std::vector<Array>> actualResults = lowered.call(actual);
  if (failed(actualResults))
    return failure();
  FailureOr<std::vector<Array>> expectedResults = reference.call(inputs);
  if (failed(expectedResults))
    return failure();

  std::string mismatch;
  for (size_t i = 0; i < inputs.size() && mismatch.empty(); ++i)
    mismatch = compare("arg" + Twine(i), actual[i], inputs[i], rounding);
  for (size_t i = 0; i < actualResults->size() && mismatch.empty(); ++i)
    mismatch = compare("result" + Twine(i), (*actualResults)[i],
                       (*expectedResults)[i], rounding);
  return mismatch;
}

FailureOr<CheckResult>
laneflow::check(ModuleOp source, Program &lowered, Program &reference,
                uint64_t seed, std::optional<ArrayRef<Array>> arguments) {
  FunctionType type = reference.getType();
  if (lowered.getType() != type)
    return emitError(source.getLoc())
           << "the source takes " << type << " but the lowered code "
           << lowered.getType();
  bool isDynamic = llvm::any_of(type.getInputs(), [](Type input) {
    return isa<ShapedType>(input) && !cast<ShapedType>(input).hasStaticShape();
  });

  CheckResult result;
  for (unsigned trial = 0;
       trial < (isDynamic && !arguments ? 2 : 1) && result.mismatch.empty();
       ++trial) {
    llvm::Expected<std::vector<Array>> inputs =
        arguments ? std::vector<Array>()
                  : makeInputs(source, type, seed, trial);
    if (!inputs)
      return emitError(source.getLoc()) << toString(inputs.takeError());
    FailureOr<std::string> mismatch =
        runTrial(lowered, reference, arguments.value_or(*inputs),
                 getRoundingTolerance(source));
    if (failed(mismatch))
      return failure();
    result.mismatch = *mismatch;
    Simulator *simulator = lowered.getSimulator();
    if (simulator && trial == 0)
      result.launches = simulator->takeLaunches();
    if (simulator && simulator->sawUndefinedBehaviour() &&
        result.mismatch.empty())
      result.mismatch = "the values agree, but hardware need not give them, as "
                        "an op is undefined there";
  }
  return result;
}
