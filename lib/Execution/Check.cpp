//===- Check.cpp - Lowered code against its source ------------------------===//

#include "laneflow/Execution/Check.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;

/// A sum that cancels has the error of its terms, so the tolerance is relative
/// to the element and to the mean magnitude of the array together.
static std::string compare(const Twine &name, const Array &actual,
                           const Array &expected, double tolerance) {
  if (actual.getShape() != expected.getShape())
    return llvm::formatv("{0} has shape [{1}], but the source gives [{2}]",
                         name, llvm::iterator_range(actual.getShape()),
                         llvm::iterator_range(expected.getShape()));
  std::vector<const char *> wanted;
  wanted.reserve(expected.getNumElements());
  expected.forEachPart([&](char *address) { wanted.push_back(address); });

  bool isReal = isa<FloatType>(expected.getPartType());
  std::optional<double> magnitude;
  auto isClose = [&](const char *a, const char *b) {
    if (std::memcmp(a, b, actual.getPartBytes()) == 0)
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

  int64_t parts = actual.getElementBytes() / actual.getPartBytes();
  int64_t position = 0, differing = 0;
  std::string first;
  actual.forEach([&](char *address) {
    const char *other = wanted[position * parts];
    bool agrees = llvm::all_of(llvm::seq(parts), [&](int64_t part) {
      return isClose(address + part * actual.getPartBytes(),
                     wanted[position * parts + part]);
    });
    if (!agrees && differing++ == 0)
      first =
          llvm::formatv("{0}[{1}] is {2}, but the source gives {3}", name,
                        llvm::iterator_range(delinearize(
                            position, computeSuffixProduct(actual.getShape()))),
                        actual.format(address), expected.format(other));
    ++position;
  });
  return differing ? llvm::formatv("{0} ({1} of {2} elements differ)", first,
                                   differing, position)
                         .str()
                   : "";
}

static FailureOr<std::string> runTrial(Program &lowered, Program &reference,
                                       ArrayRef<Array> inputs) {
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

  ArrayRef<double> tolerances = reference.getTolerances();
  std::string mismatch;
  for (size_t i = 0; i < inputs.size() && mismatch.empty(); ++i)
    mismatch = compare("arg" + Twine(i), actual[i], inputs[i], tolerances[i]);
  for (size_t i = 0; i < actualResults->size() && mismatch.empty(); ++i)
    mismatch = compare("result" + Twine(i), (*actualResults)[i],
                       (*expectedResults)[i], tolerances[inputs.size() + i]);
  return mismatch;
}

FailureOr<CheckResult>
laneflow::check(ModuleOp source, Program &lowered, Program &reference,
                uint64_t seed, std::optional<ArrayRef<Array>> arguments) {
  return check(source, lowered, reference, InputOptions{seed}, arguments);
}

FailureOr<CheckResult>
laneflow::check(ModuleOp source, Program &lowered, Program &reference,
                const InputOptions &options,
                std::optional<ArrayRef<Array>> arguments) {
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
                  : makeInputs(source, type, options, trial);
    if (!inputs)
      return emitError(source.getLoc()) << toString(inputs.takeError());
    FailureOr<std::string> mismatch =
        runTrial(lowered, reference, arguments.value_or(*inputs));
    if (failed(mismatch))
      return failure();
    result.mismatch = *mismatch;
    Simulator *simulator = lowered.getSimulator();
    if (trial == 0)
      result.hostBytes = lowered.getHostBytes();
    if (simulator && trial == 0) {
      result.launches = simulator->takeLaunches();
      result.transferBytes = simulator->takeTransferBytes();
      result.isSimulated = true;
    }
    if (simulator && simulator->sawUndefinedBehaviour() &&
        result.mismatch.empty())
      result.mismatch = "the values agree, but hardware need not give them, as "
                        "an op is undefined there";
  }
  return result;
}
