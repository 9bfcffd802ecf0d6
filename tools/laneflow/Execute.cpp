//===- Execute.cpp - laneflow check and laneflow run ----------------------===//

#include "Commands.h"
#include "Output.h"
#include "Watchdog.h"
#include "laneflow/Execution/Check.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::driver;

FailureOr<std::vector<Array>>
driver::parseArguments(FunctionType type, ArrayRef<std::string> texts) {
  if (texts.size() != type.getNumInputs())
    return fail(llvm::formatv("the entry takes {0} arguments ({1}), but {2} "
                              "were given; pass --arg once for each",
                              type.getNumInputs(),
                              llvm::iterator_range(type.getInputs()),
                              texts.size()));
  std::vector<Array> arguments;
  for (auto [text, parameter] : llvm::zip(texts, type.getInputs())) {
    llvm::Expected<Array> argument = parseArgument(text, parameter);
    if (!argument)
      return fail("argument " + Twine(arguments.size()) + ": " +
                  toString(argument.takeError()));
    arguments.push_back(std::move(*argument));
  }
  return arguments;
}

static SmallVector<std::pair<StringRef, int64_t>>
listCounts(const Counts &counts) {
  return {{"global_sectors", counts.globalSectors},
          {"global_requests", counts.globalRequests},
          {"shared_bytes", counts.sharedBytes},
          {"bank_conflicts", counts.bankConflicts},
          {"shuffles", counts.shuffles},
          {"barriers", counts.barriers},
          {"dpas", counts.dpas},
          {"block_loads", counts.blockLoads},
          {"block_stores", counts.blockStores},
          {"block_prefetches", counts.blockPrefetches},
          {"tma_copies", counts.tmaCopies},
          {"wgmma", counts.wgmma},
          {"mma", counts.mma},
          {"ldmatrix", counts.ldmatrix},
          {"async_copies", counts.asyncCopies}};
}

static void printJson(const CheckResult &result) {
  llvm::json::Array launches;
  for (const LaunchRecord &launch : result.launches) {
    llvm::json::Object counts;
    for (auto [name, count] : listCounts(launch.counts))
      counts[name] = count;
    launches.push_back(
        llvm::json::Object{{"kernel", launch.kernel},
                           {"grid", llvm::json::Array(launch.grid)},
                           {"block", llvm::json::Array(launch.block)},
                           {"counts", std::move(counts)}});
  }
  llvm::json::Object all{{"match", result.mismatch.empty()},
                         {"launches", std::move(launches)},
                         {"host_bytes", result.hostBytes},
                         {"transfer_bytes", result.transferBytes}};
  if (!result.mismatch.empty())
    all["mismatch"] = result.mismatch;
  llvm::outs() << llvm::formatv("{0:2}\n", llvm::json::Value(std::move(all)));
}

static void printText(const CheckResult &result) {
  for (const LaunchRecord &launch : result.launches) {
    llvm::outs() << llvm::formatv(
        "launch @{0}: grid {1:$[x]}, block {2:$[x]}", launch.kernel,
        llvm::iterator_range(launch.grid), llvm::iterator_range(launch.block));
    for (auto [name, count] : listCounts(launch.counts))
      if (count != 0)
        llvm::outs() << ", " << name << " " << count;
    llvm::outs() << "\n";
  }
  if (result.isSimulated && result.launches.empty())
    llvm::outs() << "nothing ran on the device\n";
  if (result.hostBytes != 0)
    llvm::outs() << "host code touched " << result.hostBytes
                 << " bytes of arrays\n";
  if (result.mismatch.empty())
    llvm::outs() << "match\n";
}

LogicalResult driver::check(ModuleOp source, ModuleOp lowered,
                            CallOptions options, const InputOptions &inputs,
                            bool json) {
  Heartbeat heartbeat;
  options.execution.heartbeat = &heartbeat;
  std::unique_ptr<Program> program = Program::lower(lowered, options.execution);
  std::unique_ptr<Program> reference =
      program ? Program::interpret(source, options.execution) : nullptr;
  if (!reference)
    return failure();
  std::optional<std::vector<Array>> arguments;
  if (!options.arguments.empty() &&
      !(arguments = parseArguments(program->getType(), options.arguments)))
    return failure();

  FailureOr<CheckResult> result = [&] {
    Watchdog watchdog(heartbeat, options.timeout);
    return laneflow::check(source, *program, *reference, inputs, arguments);
  }();
  (json ? printJson
        : printText)(result.value_or(CheckResult{"the program faulted"}));
  llvm::outs().flush();
  if (succeeded(result) && !result->mismatch.empty())
    return fail("mismatch: " + result->mismatch);
  return result;
}

LogicalResult driver::run(ModuleOp module, CallOptions options,
                          StringRef folder) {
  Heartbeat heartbeat;
  options.execution.heartbeat = &heartbeat;
  std::unique_ptr<Program> program = Program::lower(module, options.execution);
  if (!program)
    return failure();
  FailureOr<std::vector<Array>> arguments =
      parseArguments(program->getType(), options.arguments);
  if (failed(arguments))
    return failure();
  FailureOr<std::vector<Array>> results = [&] {
    Watchdog watchdog(heartbeat, options.timeout);
    return program->call(*arguments);
  }();
  if (failed(results))
    return failure();

  std::vector<OutputFile> files;
  auto add = [&](StringRef stem, size_t number, const Array &array) {
    files.push_back({(folder + "/" + stem + Twine(number) + ".npy").str(),
                     [&array](raw_ostream &os) { writeNpy(array, os); }});
  };
  for (auto [number, argument] : llvm::enumerate(*arguments))
    if (isa<MemRefType>(program->getType().getInput(number)))
      add("arg", number, argument);
  for (auto [number, result] : llvm::enumerate(*results))
    add("result", number, result);
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return fail("cannot create '" + folder + "': " + error.message());
  return writeFiles(files);
}
