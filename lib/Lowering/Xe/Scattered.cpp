//===- Scattered.cpp - Accesses of single elements ------------------------===//

#include "Threads/Elements/Atomics.h"
#include "XeDistribution.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/XeVMDialect.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

/// For each register of `tile`, the element of a mask or of offsets that goes
/// with it. They may lack the chunk dimension, or be one scalar.
Registers XeDistribution::spread(Value narrow, Value tile) {
  size_t count = getLayout(tile).getNumRegisters();
  ArrayRef<Value> values =
      isTile(narrow.getType()) ? get(narrow) : ArrayRef(narrow);
  Registers result;
  for (Value value : values)
    result.append(count / values.size(), value);
  return result;
}

std::pair<SmallVector<Index>, unsigned>
XeDistribution::getAddresses(Value tile, Value memory, Value offsets) {
  if (auto type = dyn_cast<xegpu::TensorDescType>(memory.getType()))
    return {llvm::to_vector_of<Index>(get(memory)),
            type.getMemorySpace() == xegpu::MemorySpace::SLM ? kSharedSpace
                                                             : kGlobalSpace};

  Layout layout = getLayout(tile);
  bool hasChunks = !isTile(offsets.getType()) ||
                   int64_t(getTileShape(offsets).size()) < layout.getRank();
  int64_t bytes = getElementBits(tile) / 8;
  if (auto type = dyn_cast<MemRefType>(memory.getType()))
    bytes = getStorageBits(type.getElementType()) / 8;
  Index base = getAddress(memory);
  Index first = hasChunks ? getOrigin(layout).back() : b.constant(0);
  SmallVector<Index> addresses;
  for (auto [number, offset] : llvm::enumerate(spread(offsets, tile))) {
    Index inChunk =
        b.add(first, hasChunks ? layout.getRegisterOffsets(number).back() : 0);
    Index start = b.add(base, b.mul(offset, bytes));
    addresses.push_back(b.add(start, b.mul(inChunk, getElementBits(tile) / 8)));
  }
  return {addresses,
          isSharedMemory(memory.getType()) ? kSharedSpace : kGlobalSpace};
}

void XeDistribution::distribute(xegpu::UpdateOffsetOp op) {
  Registers moved = spread(op.getOffsets(), op);
  for (auto [value, address] : llvm::zip(moved, get(op.getTensorDesc())))
    value = b.value(b.add(address, b.mul(value, getElementBits(op) / 8)));
  set(op, moved);
}

void XeDistribution::distribute(xegpu::LoadGatherOp op) {
  auto [addresses, space] = getAddresses(op, op.getSource(), op.getOffsets());
  Registers result = spread(op.getMask(), op);
  for (auto [value, address] : llvm::zip(result, addresses))
    value = loadIf(value, address, space, op.getElementType());
  set(op, result);
}

void XeDistribution::distribute(xegpu::StoreScatterOp op) {
  Value tile = op.getValue();
  b.when(isOwner(getLayout(tile)), [&] {
    std::pair where = getAddresses(tile, op.getDest(), op.getOffsets());
    for (auto [number, mask] : llvm::enumerate(spread(op.getMask(), tile)))
      b.when(mask, [&, at = number] {
        store(get(tile)[at], where.first[at], where.second);
      });
  });
}

void XeDistribution::distribute(xegpu::PrefetchOp op) {
  Value tile = op.getOffsets() ? op.getOffsets() : op.getSource();
  if (op.getOffsets() && !isa<MemRefType>(op.getSourceType()))
    return;
  b.when(isOwner(getLayout(tile)), [&] {
    auto [addresses, space] =
        getAddresses(tile, op.getSource(), op.getOffsets());
    for (Index address :
         space == kGlobalSpace ? addresses : SmallVector<Index>())
      xevm::PrefetchOp::create(b, getPointer(address, space), nullptr);
  });
}

LogicalResult XeDistribution::distribute(xegpu::AtomicRMWOp op) {
  if (!op.getTensorDesc().getType().isScattered())
    return emitError(op.getLoc())
           << "xegpu.atomic_rmw needs a scattered descriptor; make one with "
              "xegpu.create_tdesc";
  Layout layout = getLayout(op);
  std::pair where = getAddresses(op, op.getTensorDesc(), Value());
  Value owns = isOwner(layout);
  Value zero = getZero(getElementTypeOrSelf(op.getType()));
  Registers result;
  for (Value mask : spread(op.getMask(), op)) {
    size_t number = result.size();
    auto update = [&] {
      return Registers{updateAtomically(
          b, op.getKind(), getPointer(where.first[number], where.second),
          get(op.getValue())[number], LLVM::AtomicOrdering::monotonic,
          /*addsHalves=*/false)};
    };
    result.push_back(b.branch(b.both(owns, mask), update, [&] {
                        return Registers{zero};
                      }).front());
  }

  // Replicas get the old values from the thread that did the update.
  if (!op->use_empty() &&
      layout.getNumOwners(&Dim::subgroup) < workgroup->subgroups) {
    FailureOr<Registers> shared = convertInSharedMemory(result, layout, layout);
    if (failed(shared))
      return failure();
    result = *shared;
  } else if (!op->use_empty() && owns) {
    for (Value &value : result)
      value = shuffle(b, value, gpu::ShuffleMode::IDX,
                      getOwnerId(layout.getDims(), &Dim::lane),
                      getNumIds(&Dim::lane));
  }
  set(op, result);
  return success();
}

/// The addresses of the elements of `tile`, which may be a scalar, in a
/// `mem_desc`.
SmallVector<Index>
XeDistribution::getAddresses(Value tile, Value memory,
                             ArrayRef<OpFoldResult> offsets) {
  auto type = cast<xegpu::MemDescType>(memory.getType());
  Layout layout =
      isTile(tile.getType())
          ? getLayout(tile)
          : Layout::getReplicated(b.getContext(),
                                  SmallVector<int64_t>(offsets.size(), 1));
  SmallVector<Index, 4> origin = getOrigin(layout);
  SmallVector<Index> addresses;
  for (int64_t number : llvm::seq(layout.getNumRegisters())) {
    SmallVector<OpFoldResult> index;
    for (auto [offset, first, own] :
         llvm::zip(offsets, origin, layout.getRegisterOffsets(number)))
      index.push_back(b.add(b.add(offset, first), own));
    Value element = type.getLinearOffsets(b, b.getLoc(), index);
    addresses.push_back(
        b.add(get(memory).front(),
              b.mul(element, getStorageBits(type.getElementType()) / 8)));
  }
  return addresses;
}

void XeDistribution::distribute(xegpu::LoadMatrixOp op) {
  Registers result;
  for (Index address : getAddresses(op, op.getMemDesc(), op.getMixedOffsets()))
    result.push_back(
        load(address, kSharedSpace, getElementTypeOrSelf(op.getType())));
  if (isTile(op.getType()))
    set(op, result);
  else
    op.replaceAllUsesWith(result.front());
}

void XeDistribution::distribute(xegpu::StoreMatrixOp op) {
  Value data = op.getData();
  bool isScalar = !isTile(data.getType());
  b.when(isOwner(isScalar ? Layout::getReplicated(b.getContext(), 1)
                          : getLayout(data)),
         [&] {
           for (auto [value, address] : llvm::zip(
                    isScalar ? ArrayRef(data) : get(data),
                    getAddresses(data, op.getMemDesc(), op.getMixedOffsets())))
             store(value, address, kSharedSpace);
         });
}
