//===- DeviceMemory.cpp - Buffers and address spaces in kernels -----------===//

#include "DeviceMemory.h"
#include "SharedSize.h"
#include "laneflow/Dataflow/Buffers.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;
using namespace mlir::laneflow;

/// NVPTX and the SPIR-V back end number these alike (LLVM's NVPTXUsage and
/// SPIRVUsage guides).
static constexpr int64_t kGlobal = 1, kShared = 3, kSpirVGeneric = 4;
/// Stands for SPIR-V's private space, 0, until memrefs are gone: upstream takes
/// a memref in space 0 to be global.
static constexpr int64_t kPrivateStandIn = 5;

void laneflow::allocateAttributions(gpu::GPUFuncOp function) {
  Block &entry = function.front();
  auto b = OpBuilder::atBlockBegin(&entry);
  unsigned first = function.getNumArguments(),
           shared = function.getNumWorkgroupAttributions();
  for (auto [number, buffer] :
       llvm::enumerate(entry.getArguments().drop_front(first))) {
    Attribute alignment =
        number < shared
            ? function.getWorkgroupAttributionAttr(number, "llvm.align")
            : function.getPrivateAttributionAttr(number - shared, "llvm.align");
    buffer.replaceAllUsesWith(memref::AllocaOp::create(
        b, buffer.getLoc(), cast<MemRefType>(buffer.getType()),
        dyn_cast_if_present<IntegerAttr>(alignment)));
  }
  entry.eraseArguments(first, entry.getNumArguments() - first);
  function->setAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
                    b.getI64IntegerAttr(0));
  function.removeWorkgroupAttribAttrsAttr();
  function.removePrivateAttribAttrsAttr();
}

/// PTX declares dynamic shared memory as an external array with no size (PTX
/// ISA, "Array Declarations").
static void declareDynamic(gpu::DynamicSharedMemoryOp op,
                           SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  MemRefType type = MemRefType::Builder(op.getType()).setShape(0);
  StringAttr name = symbols.insert(
      memref::GlobalOp::create(b, "dynamic_shared", StringAttr(), type,
                               Attribute(), false, b.getI64IntegerAttr(1024)));
  b.setInsertionPoint(op);
  op->replaceAllUsesWith(memref::CastOp::create(
      b, op.getType(), memref::GetGlobalOp::create(b, type, name)));
  op.erase();
}

/// OpenCL has no dynamic shared memory, so it becomes a static buffer that
/// holds all its slices.
static LogicalResult sizeDynamic(gpu::GPUModuleOp module, SymbolTable &symbols,
                                 const Chip &chip) {
  SmallVector<Operation *> pools;
  module.walk([&](Operation *op) {
    if (op->getNumResults() == 1 && isDynamicSharedMemory(op->getResult(0)))
      pools.push_back(op);
  });
  if (pools.empty())
    return success();
  int64_t bytes = 1;
  for (Operation *pool : pools) {
    for (Operation *user : pool->getUsers()) {
      std::optional<Slice> slice = isa<memref::ViewOp>(user)
                                       ? Slice::of(user->getResult(0))
                                       : std::nullopt;
      if (!slice)
        return emitError(user->getLoc())
               << chip.name
               << " has no dynamic shared memory; use it only through "
                  "memref.view with a constant offset and shape, or use a "
                  "workgroup attribution";
      bytes = std::max(bytes, slice->end);
    }
  }
  ImplicitLocOpBuilder b(pools.front()->getLoc(), module.getContext());
  auto type = MemRefType::get(
      {bytes}, b.getI8Type(), AffineMap(),
      cast<MemRefType>(pools.front()->getResultTypes()[0]).getMemorySpace());
  StringAttr name = symbols.insert(memref::GlobalOp::create(
      b, "shared", b.getStringAttr("private"), type, b.getUnitAttr(), false,
      b.getI64IntegerAttr(128)));
  for (Operation *pool : pools) {
    b.setInsertionPoint(pool);
    pool->replaceAllUsesWith(memref::GetGlobalOp::create(b, type, name));
    pool->erase();
  }
  for (auto global :
       llvm::make_early_inc_range(module.getOps<memref::GlobalOp>()))
    if (isSharedMemory(global.getType()) &&
        global.getType().getNumElements() == 0)
      symbols.erase(global);
  return success();
}

LogicalResult laneflow::placeBuffers(gpu::GPUModuleOp module,
                                     const Chip &chip) {
  SymbolTable symbols(module);
  if ((chip.isIntel() && failed(sizeDynamic(module, symbols, chip))) ||
      failed(checkSharedBytes(module, chip)))
    return failure();
  module.walk(
      [&](gpu::DynamicSharedMemoryOp op) { declareDynamic(op, symbols); });
  llvm::for_each(module.getOps<gpu::GPUFuncOp>(), allocateAttributions);
  SmallVector<Operation *> buffers, deallocations;
  module.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      buffers.push_back(op);
    if (isa<memref::DeallocOp>(op) &&
        isSharedMemory(op->getOperand(0).getType()))
      deallocations.push_back(op);
  });
  for (Operation *op : deallocations)
    op->erase();

  for (Operation *op : buffers) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    bool isShared = isSharedMemory(type);
    if (!isShared && isa<memref::AllocOp>(op)) {
      if (chip.isIntel())
        emitWarning(op->getLoc())
            << "memref.alloc calls malloc, which Intel's driver does not give "
               "to kernels; pass the buffer as an argument";
      continue;
    }
    if (op->getNumOperands() != 0 ||
        (isShared && !type.getLayout().isIdentity()))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' of " << type
             << " cannot be placed in a kernel; give it a static shape and the "
                "default layout";
    if (!isShared) {
      Block &entry = op->getParentOfType<FunctionOpInterface>().front();
      op->moveBefore(&entry, entry.begin());
      continue;
    }
    OpBuilder b(op->getContext());
    auto written = op->getAttrOfType<IntegerAttr>("alignment");
    StringAttr name = symbols.insert(memref::GlobalOp::create(
        b, op->getLoc(), "shared", b.getStringAttr("private"), type,
        b.getUnitAttr(), false,
        b.getI64IntegerAttr(
            std::max<int64_t>(16, written ? written.getInt() : 0))));
    b.setInsertionPoint(op);
    op->replaceAllUsesWith(
        memref::GetGlobalOp::create(b, op->getLoc(), type, name));
    op->erase();
  }
  return success();
}

static MemRefType inSpace(Type type, Attribute space) {
  return MemRefType::Builder(cast<MemRefType>(type)).setMemorySpace(space);
}

/// Gives a buffer of the default space its real one, and its users a cast.
static void pin(Value buffer, Attribute space) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || type.getMemorySpace())
    return;
  OpBuilder b(buffer.getContext());
  b.setInsertionPointAfterValue(buffer);
  buffer.setType(inSpace(type, space));
  auto cast =
      memref::MemorySpaceCastOp::create(b, buffer.getLoc(), type, buffer);
  buffer.replaceAllUsesExcept(cast, cast);
}

static void pinBuffers(Operation *module) {
  Builder b(module);
  Attribute global = b.getI64IntegerAttr(kGlobal);
  module->walk([&](Operation *op) {
    if (isa<memref::AllocaOp>(op))
      pin(op->getResult(0), gpu::AddressSpaceAttr::get(
                                b.getContext(), gpu::AddressSpace::Private));
    if (isa<memref::GetGlobalOp, memref::AllocOp>(op))
      pin(op->getResult(0), global);
    if (auto variable = dyn_cast<memref::GlobalOp>(op);
        variable && !variable.getType().getMemorySpace())
      variable.setType(inSpace(variable.getType(), global));
    if (auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
        kernel && kernel.isKernel()) {
      ValueRange arguments =
          kernel.getArguments().take_front(kernel.getNumArguments());
      for (Value argument : arguments)
        pin(argument, global);
      kernel.setFunctionType(b.getFunctionType(arguments.getTypes(), {}));
    }
  });
}

void laneflow::numberPrivatePointers(Operation *module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](LLVM::LLVMPointerType type) {
    return type.getAddressSpace() == kPrivateStandIn
               ? LLVM::LLVMPointerType::get(type.getContext())
               : type;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void laneflow::numberMemorySpaces(Operation *module, bool defaultIsGeneric) {
  if (defaultIsGeneric)
    pinBuffers(module);
  Builder b(module);
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](BaseMemRefType type) -> AttrTypeReplacer::ReplaceFnResult<Type> {
        Attribute space = type.getMemorySpace();
        auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
        if (isSharedMemory(type))
          space = b.getI64IntegerAttr(kShared);
        else if (named && named.getValue() == gpu::AddressSpace::Private)
          space =
              defaultIsGeneric ? b.getI64IntegerAttr(kPrivateStandIn) : nullptr;
        else if (space && !isa<IntegerAttr>(space))
          space = b.getI64IntegerAttr(kGlobal);
        else if (!space && defaultIsGeneric)
          space = b.getI64IntegerAttr(kSpirVGeneric);
        Type element = replacer.replace(type.getElementType());
        return std::pair<Type, WalkResult>(*type.clonePtrWith(space, element),
                                           WalkResult::skip());
      });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}
