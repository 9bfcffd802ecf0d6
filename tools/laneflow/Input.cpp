//===- Input.cpp - Reads modules as users save them -----------------------===//

#include "Input.h"
#include "Output.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::laneflow;

/// MLIR's parser overflows its stack on deep nesting, so it must not see any.
static LogicalResult checkNesting(StringRef text, StringRef path) {
  // Modules, the function, and the brackets of the innermost op.
  constexpr int kAllowance = 32;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    } else if (text.substr(i).starts_with("//")) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    }
    if (i >= text.size())
      break;
    depth +=
        (text[i] == '{' || text[i] == '[') - (text[i] == '}' || text[i] == ']');
    if (depth > int(FlowGraph::kMaxNesting) + kAllowance)
      return driver::fail(
          "line " + Twine(text.take_front(i).count('\n') + 1) + " of '" + path +
          "' is nested in more than " + Twine(FlowGraph::kMaxNesting) +
          " regions, which is the limit; move inner levels into functions");
  }
  return success();
}

static OwningOpRef<ModuleOp> parseRelocated(const llvm::MemoryBuffer &text,
                                            MLIRContext &context) {
  llvm::SourceMgr own;
  own.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(text.getMemBufferRef()), {});
  auto name = StringAttr::get(&context, text.getBufferIdentifier());
  Block parsed;
  AsmParserState state;
  if (failed(parseAsmSourceFile(own, &parsed, &context, &state)))
    return nullptr;
  auto locate = [&](SMRange range) {
    auto [line, column] = own.getLineAndColumn(range.Start);
    return FileLineColLoc::get(name, line, column);
  };
  parsed.walk([&](Operation *op) {
    if (const auto *definition = state.getOpDef(op))
      op->setLoc(locate(definition->loc));
  });
  parsed.walk([&](Block *block) {
    if (const auto *definition = state.getBlockDef(block))
      for (auto [argument, place] :
           llvm::zip(block->getArguments(), definition->arguments))
        if (place.loc.isValid())
          argument.setLoc(locate(place.loc));
  });
  return mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &parsed, &context, FileLineColLoc::get(name, 0, 0));
}

OwningOpRef<ModuleOp> driver::readModule(StringRef path,
                                         llvm::SourceMgr &sources,
                                         MLIRContext &context, StringRef name,
                                         bool relocates) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    (void)fail("cannot read '" + path + "': " + file.getError().message());
    return nullptr;
  }
  StringRef text = (*file)->getBuffer();
  if (name.empty())
    name = (*file)->getBufferIdentifier();
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    (void)fail("'" + name + "' is UTF-16; save it as UTF-8");
    return nullptr;
  }
  text.consume_front("\xEF\xBB\xBF");
  if (!isBytecode(**file) && failed(checkNesting(text, name)))
    return nullptr;
  unsigned buffer = sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, name), {});
  const llvm::MemoryBuffer &kept = *sources.getMemoryBuffer(buffer);
  if (relocates && !isBytecode(kept) && text.contains("loc"))
    return parseRelocated(kept, context);
  return parseSourceString<ModuleOp>(kept.getBuffer(), &context, name);
}

SourceText driver::getSourceText(const llvm::SourceMgr &sources) {
  const llvm::MemoryBuffer &buffer =
      *sources.getMemoryBuffer(sources.getMainFileID());
  return {buffer.getBufferIdentifier(),
          isBytecode(buffer) ? "" : buffer.getBuffer()};
}
