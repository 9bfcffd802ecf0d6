//===- EmitBinary.cpp - Converted gpu.modules as binaries -----------------===//

#include "Nvidia/Identifiers.h"
#include "Nvidia/Ptx.h"
#include "Xe/SpirV.h"
#include "laneflow/Lowering/Passes.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/GPU/IR/CompilationInterfaces.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

namespace mlir::laneflow {
#define GEN_PASS_DEF_EMITBINARY
#include "laneflow/Lowering/Passes.h.inc"
} // namespace mlir::laneflow

using namespace mlir;
using namespace mlir::laneflow;

using gpu::CompilationTarget;

/// The folder of a CUDA toolkit that has `file`; empty if there is none. One
/// that the environment names is the only one that counts.
static std::string findToolkit(StringRef file) {
  SmallVector<std::string> candidates;
  for (StringRef variable : {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"})
    if (std::optional<std::string> folder =
            llvm::sys::Process::GetEnv(variable))
      candidates.push_back(*folder);
  if (candidates.empty()) {
    if (llvm::ErrorOr<std::string> ptxas =
            llvm::sys::findProgramByName("ptxas"))
      candidates.emplace_back(
          llvm::sys::path::parent_path(llvm::sys::path::parent_path(*ptxas)));
    candidates.append({"/usr/local/cuda", "/usr/lib/cuda", "/opt/cuda"});
  }
  const auto *found = llvm::find_if(candidates, [&](StringRef folder) {
    return llvm::sys::fs::exists(folder + "/" + file);
  });
  return found == candidates.end() ? "" : *found;
}

static FailureOr<std::string> emitNVVM(gpu::GPUModuleOp module,
                                       gpu::TargetAttrInterface target,
                                       CompilationTarget format) {
  std::string toolkit = findToolkit("nvvm/libdevice/libdevice.10.bc");
  WalkResult result = module.walk([&](LLVM::CallOp call) {
    if (!toolkit.empty() || !call.getCallee().value_or("").starts_with("__nv_"))
      return WalkResult::advance();
    emitError(call.getLoc())
        << "this op needs " << *call.getCallee()
        << " from libdevice, which was not found; install the CUDA toolkit "
           "or set CUDA_HOME to its folder";
    return WalkResult::interrupt();
  });
  if (result.wasInterrupted())
    return failure();
  if (format != CompilationTarget::Assembly &&
      findToolkit("bin/ptxas").empty() &&
      !llvm::sys::findProgramByName("ptxas"))
    return emitError(module.getLoc())
           << "a cubin needs ptxas, which was not found; install the CUDA "
              "toolkit, set CUDA_HOME, or ask for PTX";

  // Ops that have no intrinsic become inline assembly.
  RewritePatternSet patterns(module.getContext());
  populateNVVMToLLVMConversionPatterns(patterns);
  ConversionTarget legal(*module.getContext());
  legal.addLegalDialect<LLVM::LLVMDialect>();
  if (failed(applyPartialConversion(module, legal, std::move(patterns))))
    return failure();
  // Where ptxas follows, it takes far longer than all of LLVM.
  gpu::TargetOptions options(toolkit, {}, {}, {}, format);
  std::optional<SmallVector<char, 0>> object =
      format == CompilationTarget::Assembly
          ? emitPtx(module, cast<NVVM::NVVMTargetAttr>(target), options)
          : target.serializeToObject(module, options);
  if (!object)
    return failure();
  return std::string(object->begin(), object->end());
}

static FailureOr<Attribute> emitObject(gpu::GPUModuleOp module,
                                       StringRef name) {
  FailureOr<const Chip *> chip = resolveChip(module, {});
  if (failed(chip))
    return failure();
  bool isIntel = (*chip)->isIntel();
  std::optional<CompilationTarget> format;
  if (name == "bin" || name == "binary" ||
      (isIntel ? name.empty() || name == "spirv" || name == "spv"
               : name == "cubin"))
    format = CompilationTarget::Binary;
  else if (!isIntel && llvm::is_contained({"", "ptx", "isa", "assembly"}, name))
    format = CompilationTarget::Assembly;
  else if (!isIntel && name == "fatbin")
    format = CompilationTarget::Fatbin;
  else
    return emitError(module.getLoc())
           << "format '" << name << "' is not available for " << (*chip)->name
           << "; use " << (isIntel ? "spirv" : "ptx, cubin or fatbin");

  auto target = cast<gpu::TargetAttrInterface>(module.getTargetsAttr()[0]);
  FailureOr<std::string> object =
      isIntel ? emitSpirV(module) : emitNVVM(module, target, *format);
  if (failed(object))
    return failure();
  return Attribute(gpu::ObjectAttr::get(
      target, *format, StringAttr::get(module.getContext(), *object)));
}

namespace {
struct EmitBinaryPass : laneflow::impl::EmitBinaryBase<EmitBinaryPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerAllGPUToLLVMIRTranslations(registry);
  }

  void runOnOperation() override {
    makePtxIdentifiers(getOperation());
    auto modules = llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>());
    // A failure stops no other module, so the errors do not depend on timing.
    SmallVector<FailureOr<Attribute>> objects(modules.size());
    parallelFor(&getContext(), 0, modules.size(), [&](size_t number) {
      objects[number] = emitObject(modules[number], format);
    });
    for (auto [module, object] : llvm::zip(modules, objects)) {
      if (failed(object))
        return signalPassFailure();
      OpBuilder b(module);
      gpu::BinaryOp::create(b, module.getLoc(), module.getName(), nullptr,
                            ArrayRef(*object));
      module.erase();
    }
    getOperation()->removeAttr(kChipAttrName);
  }
};
} // namespace
