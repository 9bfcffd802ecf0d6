//===- Chip.cpp - The chips that Laneflow knows, as data ------------------===//

#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/XeVMDialect.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"

using namespace mlir;
using namespace mlir::laneflow;

static constexpr int64_t kKiB = 1024;
static constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();

/// oneAPI GPU Optimization Guide, "Intel Xe GPU Architecture". The subgroup
/// size is the one that cl_intel_subgroup_2d_block_io requires.
static constexpr Chip intel(StringLiteral name, int64_t cores) {
  return {name,
          Vendor::Intel,
          16,
          1024,
          {1024, 1024, 1024},
          {kMaxInt, kMaxInt, kMaxInt},
          128 * kKiB,
          cores,
          false};
}

/// CUDA C++ Programming Guide, "Technical Specifications per Compute
/// Capability". More than 48 KiB of shared memory must be dynamic, except on
/// sm_90a (PTX ISA, "Shared State Space"). The parameters are those of PTX 8.1.
static constexpr Chip nvidia(StringLiteral name, int64_t cores, bool hasTma,
                             int64_t blockKiB, bool hasWgmma = false) {
  return {name,
          Vendor::Nvidia,
          32,
          1024,
          {1024, 1024, 64},
          {kMaxInt, 65535, 65535},
          (hasWgmma ? blockKiB : 48) * kKiB,
          cores,
          hasTma,
          blockKiB * kKiB,
          16,
          hasTma,
          hasWgmma,
          128,
          32764};
}

static constexpr std::array kChips = {
    intel("pvc", 128), intel("bmg", 20), nvidia("sm_80", 108, false, 163),
    nvidia("sm_90", 132, true, 227), nvidia("sm_90a", 132, true, 227, true)};

ArrayRef<Chip> laneflow::getChips() { return kChips; }

const Chip *laneflow::lookupChip(StringRef name) {
  for (const Chip &chip : kChips)
    if (chip.name == name)
      return &chip;
  return nullptr;
}

std::string laneflow::listChips(std::optional<Vendor> vendor) {
  SmallVector<StringRef> names;
  for (const Chip &chip : kChips)
    if (!vendor || chip.vendor == *vendor)
      names.push_back(chip.name);
  return llvm::join(names, ", ");
}

static StringRef getTargetChip(gpu::GPUModuleOp module) {
  if (ArrayAttr targets = module.getTargetsAttr()) {
    for (Attribute target : targets) {
      if (auto xe = dyn_cast<xevm::XeVMTargetAttr>(target))
        return xe.getChip();
      if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target))
        return nvvm.getChip();
    }
  }
  return {};
}

StringRef laneflow::getDeclaredChip(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp()) {
    if (auto module = dyn_cast<gpu::GPUModuleOp>(scope))
      return getTargetChip(module);
    if (isa<ModuleOp>(scope))
      if (auto chip = scope->getAttrOfType<StringAttr>(kChipAttrName))
        return chip;
  }
  for (Region &region : op->getRegions())
    for (auto module : region.getOps<gpu::GPUModuleOp>())
      if (StringRef chip = getTargetChip(module); !chip.empty())
        return chip;
  return {};
}

FailureOr<const Chip *> laneflow::resolveChip(Operation *op,
                                              StringRef requested,
                                              std::optional<Vendor> vendor) {
  StringRef name = requested.empty() ? getDeclaredChip(op) : requested;
  const Chip *chip = lookupChip(name);
  if (chip && (!vendor || chip->vendor == *vendor))
    return chip;

  InFlightDiagnostic error = emitError(op->getLoc());
  if (name.empty())
    error << "no chip is named for '" << op->getName() << "'";
  else if (chip)
    error << "chip '" << name << "' cannot run this '" << op->getName() << "'";
  else
    error << "unknown chip '" << name << "'";
  return error << "; name one of " << listChips(vendor)
               << " with --target, the chip option, or the target attribute "
                  "of a gpu.module";
}

bool laneflow::isSharedMemory(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto number = dyn_cast_if_present<IntegerAttr>(space))
    return number.getInt() == 3;
  if (auto xe = dyn_cast_if_present<xegpu::MemorySpaceAttr>(space))
    return xe.getValue() == xegpu::MemorySpace::SLM;
  return gpu::GPUDialect::isWorkgroupMemoryAddressSpace(space);
}

int laneflow::getStorageBits(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return 2 * getStorageBits(complex.getElementType());
  if (!element.isIntOrFloat())
    return 64;
  return std::max<int>(8, llvm::bit_ceil(element.getIntOrFloatBitWidth()));
}
