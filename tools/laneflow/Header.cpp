//===- Header.cpp - A library's functions, declared in C ------------------===//

#include "Interface.h"

#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::laneflow::driver;

static constexpr StringLiteral kCallerHeader =
#include "Caller.inc"
    ;

/// Empty if C has none.
static std::string getNumberType(Type type) {
  if (type.isIndex())
    return "int64_t";
  if (type.isInteger(1))
    return "bool";
  if (type.isInteger() &&
      llvm::is_contained({8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth()))
    return llvm::formatv("{0}int{1}_t", type.isUnsignedInteger() ? "u" : "",
                         type.getIntOrFloatBitWidth());
  return type.isF64()    ? "double"
         : type.isF32()  ? "float"
         : type.isF16()  ? "_Float16"
         : type.isBF16() ? "__bf16"
                         : "";
}

static std::string toIdentifier(StringRef text) {
  std::string name = text.str();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  return name;
}

/// Text that can stand in a string or a line comment.
static std::string escape(StringRef text) {
  std::string escaped;
  for (unsigned char c : text)
    escaped +=
        llvm::isPrint(c) && !StringRef("\\\"").contains(c)
            ? std::string(1, c)
            : llvm::formatv("\\{0}{1}{2}", c >> 6, c >> 3 & 7, c & 7).str();
  return escaped;
}

namespace {
class HeaderWriter {
public:
  void declare(const Interface::Function &function);

  std::string types, functions;

private:
  std::string getType(Type type);
  std::string define(const std::string &name, const Twine &fields);

  llvm::StringSet<> defined, taken;
};
} // namespace

/// Each has a guard, as the headers of several libraries share them.
std::string HeaderWriter::define(const std::string &name, const Twine &fields) {
  if (defined.insert(name).second)
    types += llvm::formatv(
        "#ifndef {0}\n#define {0}\ntypedef struct {{\n{1}} {2};\n#endif\n\n",
        StringRef(name).upper() + "_DEFINED", fields, name);
  return name;
}

std::string HeaderWriter::getType(Type type) {
  if (isa<UnrankedMemRefType>(type))
    return define("LaneflowUnranked", "  int64_t rank;\n  void *descriptor;\n");
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return getNumberType(type);
  // Each toolkit has its own types for narrow floats.
  Type element = memref.getElementType();
  std::string pointee = getNumberType(element),
              rank = llvm::itostr(memref.getRank());
  bool isOpaque = pointee.empty() || pointee[0] == '_';
  return define(
      "LaneflowMemRef" + rank + "D" +
          (isOpaque ? "" : StringRef(debugString(element)).upper()),
      "  " + (isOpaque ? "void" : pointee) +
          " *allocated, *aligned;\n  int64_t offset" +
          (rank == "0" ? "" : ", sizes[" + rank + "], strides[" + rank + "]") +
          ";\n");
}

void HeaderWriter::declare(const Interface::Function &function) {
  std::string stem = toIdentifier(function.name), returned = "void", fields;
  while (!taken.insert(stem).second)
    stem += "_";
  llvm::raw_string_ostream os(functions);
  os << "// @" << escape(function.name) << "\n";
  Type lacking;
  auto spell = [&](const Interface::Parameter &each, const Twine &name) {
    os << "//   " << name << ": " << escape(debugString(each.declared))
       << (each.isWritten ? ", written" : "") << "\n";
    std::string type = getType(each.type);
    lacking = type.empty() ? each.type : lacking;
    return type;
  };

  SmallVector<std::string> parameters;
  for (auto [number, each] : llvm::enumerate(function.parameters)) {
    // A name of the source could be a keyword or a macro.
    std::string name = "arg" + llvm::utostr(number),
                known = each.name.empty() || each.name == "%" + name
                            ? ""
                            : " (" + each.name + ")",
                type = spell(each, name + known);
    parameters.push_back(llvm::formatv(
        isa<BaseMemRefType>(each.type) ? "const {0} *{1}" : "{0} {1}", type,
        name));
  }
  for (auto [number, each] : llvm::enumerate(function.results)) {
    std::string name = "result" + llvm::utostr(number);
    returned = spell(each, name);
    fields += llvm::formatv("  {0} {1};\n", returned, name);
  }
  if (lacking) {
    os << "// It is not declared, as C has no type for "
       << escape(debugString(lacking)) << ".\n\n";
    return;
  }
  if (function.results.size() > 1) {
    returned = "LaneflowResults_" + stem;
    os << "typedef struct {\n" << fields << "} " << returned << ";\n";
  }
  if (function.results.size() > 1 ||
      (!function.results.empty() &&
       isa<BaseMemRefType>(function.results[0].type)))
    parameters.insert(parameters.begin(),
                      std::exchange(returned, "void") + " *results");
  os << returned << " _mlir_ciface_" << stem << "("
     << (parameters.empty() ? "void" : llvm::join(parameters, ", ")) << ")";
  if (stem != function.name)
    os << " __asm__(\"_mlir_ciface_" << escape(function.name) << "\")";
  os << ";\n\n";
}

std::string Interface::printHeader() const {
  HeaderWriter writer;
  for (const Function &function : functions)
    writer.declare(function);
  return llvm::formatv(
      R"(// Written by laneflow compile. Descriptors count in elements.

#ifndef {0}
#define {0}

#include <stdbool.h>

{1}
#ifdef __cplusplus
extern "C" {{
#endif

{2}{3}#ifdef __cplusplus
}
#endif

#endif
)",
      "LANEFLOW_LIBRARY_" +
          llvm::utohexstr(llvm::xxh3_64bits(writer.functions)),
      kCallerHeader.substr(kCallerHeader.find("#ifndef")), writer.types,
      writer.functions);
}
