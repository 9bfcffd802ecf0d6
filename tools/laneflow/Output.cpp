//===- Output.cpp - Errors and files of the driver ------------------------===//

#include "Output.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::laneflow;
using llvm::sys::fs::TempFile;

LogicalResult driver::fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "laneflow") << message << "\n";
  return failure();
}

LogicalResult driver::checkIsNoInput(StringRef output,
                                     ArrayRef<std::string> inputs) {
  for (StringRef input : inputs)
    if (llvm::sys::fs::equivalent(input == "-" ? "/dev/stdin" : input, output))
      return fail("'" + output +
                  "' is an input, and would be replaced; name another output");
  return success();
}

LogicalResult driver::writeFiles(ArrayRef<OutputFile> files) {
  std::vector<TempFile> drafts;
  LogicalResult result = success();
  auto note = [&](const OutputFile &file, llvm::Error error) {
    if (error)
      result = fail("cannot write '" + file.path +
                    "': " + toString(std::move(error)));
  };
  for (const OutputFile &file : files) {
    llvm::Expected<TempFile> draft =
        TempFile::create(file.path + ".%%%%%%.part");
    note(file, draft.takeError());
    if (failed(result))
      break;
    llvm::raw_fd_ostream os(drafts.emplace_back(std::move(*draft)).FD,
                            /*shouldClose=*/false);
    file.write(os);
    os.flush();
    note(file, llvm::errorCodeToError(os.error()));
    os.clear_error();
  }
  for (auto [file, draft] : llvm::zip(files, drafts))
    note(file, failed(result) ? draft.discard() : draft.keep(file.path));
  return result;
}
