//===- Pool.cpp - The shared memory of tile code --------------------------===//

#include "Pool.h"
#include "Threads/Extents.h"
#include "laneflow/Target/Chip.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

DeclaredBuffers::DeclaredBuffers(gpu::GPUFuncOp kernel, BufferAnalysis &buffers)
    : kernel(kernel) {
  kernel.walk([&](Operation *op) {
    if (!isa<memref::AllocOp, memref::AllocaOp>(op))
      return;
    auto type = cast<MemRefType>(op->getResult(0).getType());
    auto alignment = op->getAttrOfType<IntegerAttr>("alignment");
    if (isSharedMemory(type) && type.hasStaticShape() &&
        type.getLayout().isIdentity() &&
        (!alignment || alignment.getInt() <= kPoolAlignment))
      all.push_back({op, int64_t(llvm::alignTo(
                             type.getNumElements() *
                                 getElementBytes(op, type.getElementType()),
                             kPoolAlignment))});
  });
  if (all.empty())
    return;

  // With branches between blocks, the order of ops says nothing.
  for (auto [position, op] : llvm::enumerate(kernel.getBody().getOps())) {
    int64_t time = kernel.getBody().hasOneBlock() ? int64_t(position) : 0;
    for (const Effect &effect : buffers.getEffects(&op)) {
      for (Buffer &buffer : all) {
        if (effect.kind == Effect::Other ||
            (effect.memory && effect.memory != buffer.op->getResult(0)))
          continue;
        buffer.first = std::min(buffer.first, time);
        buffer.last = time;
      }
    }
  }

  // Each takes the lowest place that is free for all its life.
  for (Buffer &buffer : all) {
    ArrayRef<Buffer> placed(all.begin(), &buffer);
    auto collides = [&](const Buffer &other) {
      return other.first <= buffer.last && buffer.first <= other.last &&
             other.offset < buffer.offset + buffer.bytes &&
             buffer.offset < other.offset + other.bytes;
    };
    for (const Buffer *other = llvm::find_if(placed, collides);
         other != placed.end(); other = llvm::find_if(placed, collides))
      buffer.offset = other->offset + other->bytes;
    sum += buffer.bytes;
    peak = std::max(peak, buffer.offset + buffer.bytes);
  }
}

void DeclaredBuffers::moveInto(memref::GlobalOp pool, int64_t offset) {
  if (all.empty())
    return;
  IndexBuilder b(kernel.getLoc(), &kernel.front(), kernel.front().begin());
  Value bytes = memref::GetGlobalOp::create(b, pool.getType(), pool.getName());
  for (const Buffer &buffer : all) {
    b.setLoc(buffer.op->getLoc());
    auto type = cast<MemRefType>(buffer.op->getResult(0).getType());
    MemRefType viewed = MemRefType::Builder(type).setMemorySpace(
        pool.getType().getMemorySpace());
    Value view = memref::ViewOp::create(
        b, viewed, bytes, b.value(offset + buffer.offset), ValueRange());
    if (viewed != type)
      view = memref::MemorySpaceCastOp::create(b, type, view);
    buffer.op->getResult(0).replaceAllUsesWith(view);
  }
  for (const Buffer &buffer : all)
    buffer.op->erase();
}
