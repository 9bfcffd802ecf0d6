//===- Compile.cpp - The command compile ----------------------------------===//

#include "Commands.h"
#include "Output.h"
#include "laneflow/Lowering/Host.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::driver;

bool driver::isKnownOutput(StringRef output) {
  return llvm::is_contained({".spv", ".ptx", ".cubin", ".mlir", ".so"},
                            llvm::sys::path::extension(output));
}

/// A library exports a launcher for each kernel that its own code does not
/// launch.
static LogicalResult addLaunchers(ModuleOp module, ArrayRef<int64_t> grid) {
  CallGraph calls(module, [](Type) { return false; });
  bool addedAny = false;
  for (Operation *unit : calls.getUnits()) {
    auto kernel = dyn_cast<gpu::GPUFuncOp>(unit);
    if (!kernel || !kernel.isKernel() || !calls.getCallers(unit).empty())
      continue;
    if (failed(addLauncher(kernel, kernel.getName(), grid)))
      return failure();
    addedAny = true;
  }
  if (!grid.empty() && !addedAny)
    return emitError(module.getLoc()) << "host code launches every kernel with "
                                         "its own grid; leave --grid out";
  return success();
}

/// Checked before any work, and in the driver's own terms.
static LogicalResult checkSuffix(ModuleOp module, StringRef target,
                                 StringRef suffix) {
  const Chip *chip =
      lookupChip(target.empty() ? getDeclaredChip(module) : target);
  if (!chip || chip->isIntel() == (suffix == "spv"))
    return success();
  return fail("a ." + suffix + " file cannot hold code for " + chip->name +
              "; end the output in " +
              (chip->isIntel() ? ".spv" : ".ptx or .cubin") +
              ", or choose --target from " +
              listChips(chip->isIntel() ? Vendor::Nvidia : Vendor::Intel));
}

/// Code for any CPU of this architecture.
static LogicalResult emitObject(ModuleOp module, StringRef path) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(module, context);
  if (!code)
    return failure();
  llvm::orc::JITTargetMachineBuilder builder{llvm::Triple(LLVM_HOST_TRIPLE)};
  builder.setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small);
  auto machine = builder.createTargetMachine();
  if (!machine)
    return fail(toString(machine.takeError()));
  code->setTargetTriple((*machine)->getTargetTriple());
  code->setDataLayout((*machine)->createDataLayout());

  SmallString<0> object;
  llvm::raw_svector_ostream os(object);
  llvm::legacy::PassManager passes;
  (*machine)->addPassesToEmitFile(passes, os, nullptr,
                                  llvm::CodeGenFileType::ObjectFile);
  passes.run(*code);
  return writeFiles(
      OutputFile{path.str(), [&](raw_ostream &file) { file << object; }});
}

/// The library would link, and then fail to load.
static LogicalResult checkRuntimeCalls(ModuleOp module) {
  WalkResult result = module.walk([](LLVM::CallOp call) -> WalkResult {
    StringRef name = call.getCallee().value_or("");
    if (!name.starts_with("mgpu") || isInRuntime(name))
      return WalkResult::advance();
    return emitError(call.getLoc())
           << "this op needs " << name
           << ", which Laneflow's runtime lacks; compile to .mlir, and link "
              "that with MLIR's own GPU runtime";
  });
  return failure(result.wasInterrupted());
}

/// Links the runtime in, so that the library needs nothing of Laneflow's.
static FailureOr<std::string> linkLibrary(ModuleOp module) {
  namespace fs = llvm::sys::fs;
  std::string program = fs::getMainExecutable(nullptr, nullptr);
  std::string runtime =
      (llvm::sys::path::parent_path(program) + "/../lib/libLaneflowRuntime.a")
          .str();
  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName("c++");
  if (!compiler)
    return fail(
        "a .so is linked by 'c++', which is not on PATH; install g++ or clang");

  SmallString<128> object, library;
  if (fs::createTemporaryFile("laneflow", "o", object) ||
      fs::createTemporaryFile("laneflow", "so", library))
    return fail("cannot create a temporary file; set TMPDIR to a folder that "
                "can be written");
  llvm::FileRemover removeObject(object), removeLibrary(library);
  if (failed(checkRuntimeCalls(module)) || failed(emitObject(module, object)))
    return failure();
  if (llvm::sys::ExecuteAndWait(*compiler,
                                {*compiler, "-shared", "-o", library, object,
                                 "-Wl,-Bsymbolic,--whole-archive", runtime,
                                 "-Wl,--no-whole-archive", "-ldl"}) != 0)
    return fail("linking with '" + runtime + "' failed");
  auto bytes = llvm::MemoryBuffer::getFile(library);
  if (!bytes)
    return fail("cannot read the linked library: " +
                bytes.getError().message());
  return (*bytes)->getBuffer().str();
}

LogicalResult driver::compile(ModuleOp module, const LoweringOptions &options,
                              StringRef output, ArrayRef<int64_t> grid) {
  StringRef suffix = llvm::sys::path::extension(output).drop_front();
  bool isLibrary = suffix == "so", isImage = !isLibrary && suffix != "mlir";

  PassManager inference(module.getContext());
  buildInferencePipeline(inference, options);
  if ((isImage && failed(checkSuffix(module, options.chip, suffix))) ||
      (isLibrary && failed(addLaunchers(module, grid))) ||
      failed(inference.run(module)))
    return failure();
  if (isLibrary)
    stageBuffers(module);
  if (isImage && module.getOps<gpu::GPUModuleOp>().empty())
    return emitError(module.getLoc())
           << "there is no kernel and no parallel loop to compile to ."
           << suffix << "; for host code alone, ask for .so or .mlir";
  PassManager pm(module.getContext());
  // Verifying each thread's code after each pass takes a seventh of the time.
  // `check` does that.
  pm.enableVerifier(false);
  buildDevicePipeline(pm);
  // Until here, modules are compiled side by side.
  if (isImage)
    pm.addPass(createMergeGPUModules());
  pm.addPass(createEmitBinary({isImage ? suffix.str() : ""}));
  if (failed(pm.run(module)))
    return failure();

  FailureOr<std::string> bytes = std::string();
  if (isImage) {
    gpu::BinaryOp binary = *module.getOps<gpu::BinaryOp>().begin();
    bytes = cast<gpu::ObjectAttr>(binary.getObjects()[0])
                .getObject()
                .getValue()
                .rtrim(suffix == "ptx" ? StringRef("\0", 1) : "")
                .str();
  } else if (isLibrary) {
    if (failed(convertHostCode(module)))
      return failure();
    bytes = linkLibrary(module);
  } else {
    llvm::raw_string_ostream(*bytes) << module << "\n";
  }
  if (failed(bytes))
    return failure();
  return writeFiles(
      OutputFile{output.str(), [&](raw_ostream &os) { os << *bytes; }});
}
