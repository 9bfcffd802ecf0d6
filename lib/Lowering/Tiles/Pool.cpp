//===- Pool.cpp - The shared memory of tile code --------------------------===//

#include "Pool.h"
#include "Threads/Extents.h"
#include "laneflow/Target/Chip.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

bool tile::containsOp(ArrayRef<Operation *> roots,
                      function_ref<bool(Operation *)> matches) {
  return llvm::any_of(roots, [&](Operation *root) {
    return root
        ->walk([&](Operation *op) {
          return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
        })
        .wasInterrupted();
  });
}

int64_t tile::pack(MutableArrayRef<Lifetime> all) {
  int64_t peak = 0;
  for (Lifetime &own : all) {
    auto placed = llvm::filter_to_vector(
        ArrayRef<Lifetime>(all.begin(), &own), [&](const Lifetime &other) {
          return other.first <= own.last && own.first <= other.last;
        });
    auto collides = [&](const Lifetime &other) {
      return other.offset < own.offset + own.bytes &&
             own.offset < other.offset + other.bytes;
    };
    for (const Lifetime *other = llvm::find_if(placed, collides);
         other != placed.end(); other = llvm::find_if(placed, collides))
      own.offset = other->offset + other->bytes;
    peak = std::max(peak, own.offset + own.bytes);
  }
  return peak;
}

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
      for (Lifetime &buffer : all) {
        if (effect.kind == Effect::Other ||
            (effect.memory && effect.memory != buffer.op->getResult(0)))
          continue;
        buffer.first = std::min(buffer.first, time);
        buffer.last = time;
      }
    }
  }

  for (const Lifetime &buffer : all)
    sum += buffer.bytes;
  peak = pack(all);
}

void DeclaredBuffers::moveInto(memref::GlobalOp pool, int64_t offset) {
  if (all.empty())
    return;
  IndexBuilder b(kernel.getLoc(), &kernel.front(), kernel.front().begin());
  Value bytes = memref::GetGlobalOp::create(b, pool.getType(), pool.getName());
  for (const Lifetime &buffer : all) {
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
  for (const Lifetime &buffer : all)
    buffer.op->erase();
}
