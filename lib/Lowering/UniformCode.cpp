//===- UniformCode.cpp - One program, run by many threads -----------------===//

#include "UniformCode.h"
#include "Threads.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/XeGPU/IR/XeGPU.h"

using namespace mlir;
using namespace mlir::laneflow;

/// Longer lists collapse into one access to any buffer.
static constexpr size_t kMaxAccesses = 64;
static constexpr int64_t kMaxSubgroups = 64;

void UniformCode::add(Accesses &to, ArrayRef<Access> accesses) {
  for (const Access &access : accesses)
    if (!llvm::is_contained(to, access))
      to.push_back(access);
  if (to.size() > kMaxAccesses)
    to = {
        {nullptr, false, llvm::any_of(to, std::mem_fn(&Access::isWrite)), {}}};
}

static bool isMemory(Value value) {
  return isa<BaseMemRefType, xegpu::TensorDescType, xegpu::MemDescType>(
      value.getType());
}

/// Adds `access` for each buffer that `memory` may point into. A thread's own
/// stack concerns no other, and adds nothing.
void UniformCode::addBuffers(Value memory, Access access, Accesses &to) {
  llvm::SmallSetVector<Value, 4> values;
  values.insert(memory);
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *op = value.getDefiningOp();
    const FlowGraph *graph = options.graph;
    const Junction *junction =
        graph && graph->tracks(value) ? graph->getJunction(value) : nullptr;
    access.buffer = value.getAsOpaquePointer();
    access.isArgument = false;

    if (junction && !junction->sources.empty()) {
      for (OpOperand *source : junction->sources)
        values.insert(source->get());
      continue;
    }
    if (auto global = dyn_cast_if_present<memref::GetGlobalOp>(op)) {
      access.buffer = global.getNameAttr().getAsOpaquePointer();
      access.isArgument = !isSharedMemory(value.getType());
    } else if (isa_and_present<memref::AllocaOp>(op) &&
               !isSharedMemory(value.getType()) &&
               llvm::any_of(entered, [&](Operation *scope) {
                 return scope->isAncestor(op);
               })) {
      continue;
    } else if (!op) {
      access.isArgument = !isSharedMemory(value.getType());
      if (!isa<FunctionOpInterface, gpu::LaunchOp>(getOwner(value)))
        access.buffer = nullptr;
    } else if (isa<ViewLikeOpInterface, arith::IndexCastOp,
                   arith::IndexCastUIOp>(op)) {
      values.insert(op->getOperand(0));
      continue;
    } else if (isPure(op) && op->getNumRegions() == 0 &&
               llvm::any_of(op->getOperands(), isMemory)) {
      values.insert_range(llvm::make_filter_range(op->getOperands(), isMemory));
      continue;
    } else if (!hasEffect<MemoryEffects::Allocate>(op, value)) {
      access.buffer = nullptr;
    }
    add(to, access);
  }
}

/// The memory operand of an XeGPU access, whose effects do not name it.
static Value getAccessedMemory(Operation *op) {
  return op->getOperand(
      isa<xegpu::StoreNdOp, xegpu::StoreScatterOp, xegpu::StoreMatrixOp>(op));
}

/// Sets `hasEffects` if repeating the op on every thread would be wrong.
void UniformCode::addEffects(Operation *root, Owner owner, Accesses &to,
                             bool &hasEffects) {
  root->walk([&](Operation *op) {
    bool isXe = isa_and_present<xegpu::XeGPUDialect>(op->getDialect());
    Operation *callee =
        options.graph ? options.graph->getCallGraph().getCallee(op) : nullptr;
    if (callee) {
      if (entered.insert(callee).second) {
        addEffects(callee, owner, to, hasEffects);
        entered.erase(callee);
      }
      return;
    }
    auto declared = dyn_cast<MemoryEffectOpInterface>(op);
    if (!declared) {
      if (!isXe && !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
          !isa<FunctionOpInterface, gpu::BarrierOp>(op)) {
        hasEffects = true;
        add(to, Access{nullptr, false, true, owner});
      }
      return;
    }

    SmallVector<MemoryEffects::EffectInstance> effects;
    declared.getEffects(effects);
    if (isa<xegpu::AtomicRMWOp>(op))
      effects.emplace_back(MemoryEffects::Write::get());
    for (const MemoryEffects::EffectInstance &effect : effects) {
      bool isRead = isa<MemoryEffects::Read>(effect.getEffect());
      Value memory = isXe ? getAccessedMemory(op) : effect.getValue();
      if (isa<MemoryEffects::Allocate>(effect.getEffect())) {
        hasEffects |= !isa<memref::AllocaOp>(op) &&
                      !(memory && isSharedMemory(memory.getType()));
        continue;
      }
      Accesses found;
      if (memory)
        addBuffers(memory, {nullptr, false, !isRead, owner}, found);
      hasEffects |= !isRead && (!memory || !found.empty());
      add(to, found);
    }
  });
}

bool UniformCode::conflict(ArrayRef<Access> earlier,
                           ArrayRef<Access> later) const {
  for (const Access &a : earlier)
    for (const Access &b : later)
      if ((a.isWrite || b.isWrite) && (!a.owner.first || a.owner != b.owner) &&
          (!a.buffer || !b.buffer || a.buffer == b.buffer ||
           (options.argumentsMayAlias && a.isArgument && b.isArgument)))
        return true;
  return false;
}

bool UniformCode::hasCollective(Operation *op) {
  if (options.isCollective(op) || isa<gpu::BarrierOp>(op))
    return true;
  if (Operation *callee =
          options.graph ? options.graph->getCallGraph().getCallee(op) : nullptr)
    return hasCollective(callee);
  if (op->getNumRegions() == 0)
    return false;
  if (auto [known, isNew] = collective.try_emplace(op, false); !isNew)
    return known->second;
  bool found = false;
  for (Region &region : op->getRegions())
    for (Operation &child : region.getOps())
      found = found || hasCollective(&child);
  return collective[op] = found;
}

void UniformCode::wait(IndexBuilder &b) const {
  auto barrier = gpu::BarrierOp::create(b);
  if (options.isSubgroup)
    barrier->setAttr(kSubgroupBarrierName, b.getUnitAttr());
}

/// The first thread runs the op, and hands its results on in shared memory.
void UniformCode::runOnce(Operation *op) {
  IndexBuilder b(op->getLoc(), op);
  Value slot =
      options.isSubgroup
          ? gpu::SubgroupIdOp::create(b, b.getIndexType(), IntegerAttr())
                .getResult()
          : b.value(0);
  SmallVector<std::pair<Value, Value>> mailboxes;
  for (Value result : op->getResults())
    if (!result.use_empty())
      mailboxes.emplace_back(
          result, allocateShared(b, options.isSubgroup ? kMaxSubgroups : 1,
                                 result.getType()));

  Index thread = options.isSubgroup
                     ? gpu::LaneIdOp::create(b, IntegerAttr()).getResult()
                     : getThreadNumber(b);
  auto guard =
      scf::IfOp::create(b, b.equal(thread, 0), /*withElseRegion=*/false);
  op->moveBefore(guard.thenYield());
  b.setInsertionPointAfter(guard);
  if (mailboxes.empty())
    return;

  wait(b);
  for (auto [result, mailbox] : mailboxes) {
    result.replaceAllUsesWith(memref::LoadOp::create(b, mailbox, slot));
    OpBuilder inside(guard.thenYield());
    memref::StoreOp::create(inside, op->getLoc(), result, mailbox, slot);
  }
  wait(b);
}

UniformCode::Summary UniformCode::visitRegions(Operation *op) {
  Summary all;
  SmallVector<std::pair<Block *, Summary>, 2> blocks;
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      blocks.emplace_back(&block, visit(block));
      add(all.head, blocks.back().second.head);
    }
  }
  // In anything but a choice or a single pass, any block may follow any other.
  bool runsOnce = blocks.size() == 1 ? !isa<LoopLikeOpInterface>(op)
                                     : isa<scf::IfOp, scf::IndexSwitchOp>(op);
  for (auto &[block, summary] : blocks) {
    if (runsOnce || !conflict(summary.tail, all.head)) {
      add(all.tail, summary.tail);
      continue;
    }
    IndexBuilder b(op->getLoc(), block->getTerminator());
    wait(b);
  }
  return all;
}

UniformCode::Summary UniformCode::visit(Operation *op) {
  if (isa<gpu::BarrierOp>(op))
    return {{}, {}, true};
  bool isCollective = options.isCollective(op);
  if (!isCollective && hasCollective(op)) {
    if (op->getNumRegions() != 0)
      return visitRegions(op);
    auto known = functions.find(options.graph->getCallGraph().getCallee(op));
    Access any{nullptr, false, true, {}};
    return known != functions.end() ? known->second : Summary{{any}, {any}};
  }

  Accesses accesses;
  bool hasEffects = false;
  addEffects(op,
             isCollective && options.getOwner ? options.getOwner(op) : Owner(),
             accesses, hasEffects);
  if (hasEffects && !isCollective && !options.keepScalarEffects)
    for (Access &access : accesses)
      access.owner = {this, nullptr};
  return {accesses, accesses, false,
          hasEffects && !isCollective && !options.keepScalarEffects};
}

UniformCode::Summary UniformCode::visit(Block &block) {
  Summary all;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    Summary next = visit(op);
    if (conflict(all.tail, next.head)) {
      IndexBuilder b(op->getLoc(), op);
      wait(b);
      all.alwaysWaits = true;
      all.tail.clear();
    }
    if (next.mustRunOnce)
      guarded.push_back(op);
    if (!all.alwaysWaits)
      add(all.head, next.head);
    if (next.alwaysWaits)
      all.tail.clear();
    add(all.tail, next.tail);
    all.alwaysWaits |= next.alwaysWaits;
  }
  return all;
}

void UniformCode::run(ArrayRef<Operation *> scopes) {
  for (Operation *scope : scopes) {
    if (!hasCollective(scope))
      continue;
    entered = {scope};
    Summary summary = visitRegions(scope);
    functions[scope] = std::move(summary);
  }
  // Guards hide where buffers come from, so they go in last.
  for (Operation *op : guarded)
    runOnce(op);
}
