//===- StageBuffers.cpp - Host buffers on the device ----------------------===//
//
// Host code passes ordinary memrefs to kernels. The runtime keeps a mirror of
// each on the device for as long as the host leaves it alone, so a buffer that
// lives between launches crosses the bus at most once each way.
//
//===----------------------------------------------------------------------===//

#include "laneflow/Lowering/Host.h"
#include "laneflow/Rewrite/IndexBuilder.h"
#include "laneflow/Runtime/Runtime.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"

using namespace mlir;
using namespace mlir::laneflow;

/// Whether anything that is computed from `value` may be written through.
static bool mayBeWritten(Value value, SymbolTableCollection &symbols) {
  llvm::SetVector<Value> derived;
  derived.insert(value);
  for (size_t next = 0; next < derived.size(); ++next) {
    for (OpOperand &use : derived[next].getUses()) {
      Operation *user = use.getOwner();
      if (auto launch = dyn_cast<gpu::LaunchFuncOp>(user)) {
        auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
            user, launch.getKernel());
        if (!kernel)
          return true;
        derived.insert(kernel.getArgument(
            use.getOperandNumber() -
            launch.getKernelOperands().getBeginOperandIndex()));
        continue;
      }
      if (isa<xegpu::PrefetchNdOp, xegpu::PrefetchOp, nvgpu::TmaAsyncLoadOp,
              nvgpu::TmaPrefetchOp, nvgpu::WarpgroupGenerateDescriptorOp>(user))
        continue;
      auto effects = dyn_cast<MemoryEffectOpInterface>(user);
      if (!effects || user->hasTrait<OpTrait::IsTerminator>() ||
          isa<xegpu::AtomicRMWOp>(user) ||
          effects.hasEffect<MemoryEffects::Write>())
        return true;
      // A size or a stride is no address.
      bool isView = isa<memref::DimOp, memref::ExtractStridedMetadataOp>(user);
      for (Value result : effects.hasNoEffect() ? ValueRange(user->getResults())
                                                : ValueRange())
        if (!isView || isa<MemRefType>(result.getType()))
          derived.insert(result);
    }
  }
  return false;
}

namespace {
class Stager {
public:
  explicit Stager(ModuleOp module)
      : module(module), b(module.getLoc(), module.getContext()) {}

  void stage(func::FuncOp function);

private:
  Value call(StringRef name, ValueRange arguments, TypeRange results = {});
  SmallVector<Value> getRange(Value memref);
  void release(Value memref, int64_t use);
  void map(ArrayRef<OpOperand *> buffers,
           function_ref<bool(OpOperand &)> isWritten);
  void stage(gpu::LaunchFuncOp launch);
  void stageHostOp(Operation *op);
  void stage(Region &region);

  ModuleOp module;
  IndexBuilder b;
  SymbolTableCollection symbols;
};
} // namespace

Value Stager::call(StringRef name, ValueRange arguments, TypeRange results) {
  SymbolTable &table = symbols.getSymbolTable(module);
  if (!table.lookup(name)) {
    auto declaration = func::FuncOp::create(
        b.getLoc(), name, b.getFunctionType(arguments.getTypes(), results));
    declaration.setPrivate();
    table.insert(declaration);
  }
  auto op = func::CallOp::create(b, name, results, arguments);
  return results.empty() ? Value() : op.getResult(0);
}

/// The base pointer of a memref, and the bytes from there to its last element.
SmallVector<Value> Stager::getRange(Value memref) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memref);
  Index end = b.add(metadata.getConstifiedMixedOffset(), 1),
        isFilled = b.constant(1);
  for (auto [size, stride] : llvm::zip(metadata.getConstifiedMixedSizes(),
                                       metadata.getConstifiedMixedStrides())) {
    end = b.add(end, b.max(b.mul(b.sub(size, 1), stride), 0));
    isFilled = b.min(isFilled, size);
  }
  Type element = getElementTypeOrSelf(memref);
  int64_t bytes = element.isTF32()
                      ? 4
                      : llvm::bit_ceil(uint64_t(
                            DataLayout::closest(module).getTypeSize(element)));
  Value base = b.convert(
      memref::ExtractAlignedPointerAsIndexOp::create(b, memref).getResult(),
      b.getI64Type());
  return {LLVM::IntToPtrOp::create(
              b, LLVM::LLVMPointerType::get(b.getContext()), base),
          b.convert(b.mul(b.mul(end, isFilled), bytes), b.getI64Type())};
}

/// Without a ranked memref, releases all memory.
void Stager::release(Value memref, int64_t use) {
  SmallVector<Value> arguments =
      memref && isa<MemRefType>(memref.getType()) &&
              cast<MemRefType>(memref.getType()).isStrided()
          ? getRange(memref)
          : SmallVector<Value>{
                LLVM::ZeroOp::create(
                    b, LLVM::LLVMPointerType::get(b.getContext())),
                b.integer(0, 64)};
  bool isAll = arguments[0].getDefiningOp<LLVM::ZeroOp>();
  arguments.push_back(
      b.integer(isAll ? std::min<int64_t>(use, kLaneflowWrite) : use, 64));
  call("laneflowRelease", arguments);
}

void Stager::map(ArrayRef<OpOperand *> buffers,
                 function_ref<bool(OpOperand &)> isWritten) {
  SmallVector<Value> bases;
  for (OpOperand *buffer : buffers) {
    SmallVector<Value> range = getRange(buffer->get());
    call("laneflowReserve", range);
    bases.push_back(range.front());
  }
  for (auto [buffer, base] : llvm::zip(buffers, bases)) {
    Value mirror =
        call("laneflowMap", {base, b.integer(isWritten(*buffer), 64)},
             base.getType());
    // No memref op swaps a base pointer, so this goes through the descriptor.
    auto type = cast<MemRefType>(buffer->get().getType());
    auto space = dyn_cast_if_present<IntegerAttr>(type.getMemorySpace());
    if (type.getMemorySpace())
      mirror = LLVM::AddrSpaceCastOp::create(
          b,
          LLVM::LLVMPointerType::get(b.getContext(),
                                     space ? space.getInt() : 1),
          mirror);
    SmallVector<Type> fields = {mirror.getType(), mirror.getType(),
                                b.getI64Type()};
    if (type.getRank() > 0)
      fields.append(2,
                    LLVM::LLVMArrayType::get(b.getI64Type(), type.getRank()));
    MemRefDescriptor descriptor(
        UnrealizedConversionCastOp::create(
            b, LLVM::LLVMStructType::getLiteral(b.getContext(), fields),
            buffer->get())
            .getResult(0));
    descriptor.setAllocatedPtr(b, b.getLoc(), mirror);
    descriptor.setAlignedPtr(b, b.getLoc(), mirror);
    buffer->set(UnrealizedConversionCastOp::create(b, type, Value(descriptor))
                    .getResult(0));
  }
}

/// A tensor map holds a device address, so it is made anew for each launch, in
/// one go with the other buffers.
void Stager::stage(gpu::LaunchFuncOp launch) {
  auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
      launch, launch.getKernel());
  SmallVector<OpOperand *> buffers;
  DenseSet<OpOperand *> written;
  SmallVector<Operation *> copies;
  for (auto [number, operand] :
       llvm::enumerate(launch.getKernelOperandsMutable())) {
    OpOperand *buffer = &operand;
    auto create = operand.get().getDefiningOp<nvgpu::TmaCreateDescriptorOp>();
    if (auto cast = create ? create.getTensor().getDefiningOp<memref::CastOp>()
                           : memref::CastOp()) {
      IRMapping mapping;
      buffer = &copies.emplace_back(b.clone(*cast, mapping))->getOpOperand(0);
      operand.set(copies.emplace_back(b.clone(*create, mapping))->getResult(0));
      if (create->use_empty())
        create->erase();
    }
    if (!isa<MemRefType>(buffer->get().getType()) ||
        isSharedMemory(buffer->get().getType()))
      continue;
    buffers.push_back(buffer);
    if (!kernel || mayBeWritten(kernel.getArgument(number), symbols))
      written.insert(buffer);
  }
  map(buffers, [&](OpOperand &buffer) { return written.contains(&buffer); });
  for (Operation *copy : copies)
    copy->moveBefore(launch);
}

/// Releases what `op`, with all inside it, may touch.
void Stager::stageHostOp(Operation *op) {
  llvm::MapVector<Value, int64_t> uses;
  auto add = [&](Value memref, int64_t use) {
    bool isKnown = memref &&
                   !op->isAncestor(memref.getParentRegion()->getParentOp()) &&
                   memref.getDefiningOp() != op;
    int64_t &strongest = uses[isKnown ? memref : Value()];
    strongest =
        std::max(strongest, use == kLaneflowFree && op->getNumRegions() != 0
                                ? kLaneflowWrite
                                : use);
  };
  op->walk([&](Operation *inner) {
    auto declared = dyn_cast<MemoryEffectOpInterface>(inner);
    if (!declared) {
      if (!inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
          !isa<gpu::GPUDialect>(inner->getDialect()) &&
          !isa<nvgpu::TmaCreateDescriptorOp>(inner))
        add({}, kLaneflowWrite);
      return;
    }
    SmallVector<MemoryEffects::EffectInstance> effects;
    declared.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (!isa<MemoryEffects::Allocate>(effect.getEffect()))
        add(effect.getValue(),
            isa<MemoryEffects::Read>(effect.getEffect())    ? kLaneflowRead
            : isa<MemoryEffects::Write>(effect.getEffect()) ? kLaneflowWrite
                                                            : kLaneflowFree);
  });
  for (auto [memref, use] : uses)
    release(memref, use);
}

void Stager::stage(Region &region) {
  auto findLaunch = [&](Operation *op) {
    auto call = dyn_cast<func::CallOp>(op);
    auto callee = call ? symbols.lookupNearestSymbolFrom<func::FuncOp>(
                             op, call.getCalleeAttr())
                       : nullptr;
    return isa<gpu::LaunchFuncOp>(op) || (callee && !callee.isExternal())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(region.getOps()))) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      stage(launch);
    else if (!op->walk(findLaunch).wasInterrupted())
      stageHostOp(op);
    else
      for (Region &inner : op->getRegions())
        stage(inner);
  }
}

/// The caller of a public function knows nothing of mirrors, and a stack buffer
/// dies with its function.
void Stager::stage(func::FuncOp function) {
  stage(function.getBody());
  bool hasStack =
      function.walk([](memref::AllocaOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  if (!function.isPublic() && !hasStack)
    return;
  for (auto exit : function.getOps<func::ReturnOp>()) {
    b.setInsertionPoint(exit);
    release({}, kLaneflowWrite);
  }
}

void laneflow::stageBuffers(ModuleOp module) {
  if (!module.walk([](gpu::LaunchFuncOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return;
  module.getContext()->loadDialect<LLVM::LLVMDialect, memref::MemRefDialect>();
  Stager stager(module);
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    stager.stage(function);
}
