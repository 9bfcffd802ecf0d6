//===- Buffers.cpp - What a memref may view, and who touches it -----------===//

#include "laneflow/Dataflow/Buffers.h"
#include "laneflow/Dataflow/Budget.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::laneflow;

using Buffers = BufferAnalysis::Buffers;

void BufferAnalysis::report(Location loc) {
  if (!std::exchange(hasReported, true))
    reportBudget(loc) << "more than " << kBudget
                      << " buffers meet here, so they count as any memory; the "
                         "result is still correct";
}

/// Returns whether `set` grew.
bool BufferAnalysis::unite(Buffers &set, ArrayRef<Value> more) {
  if (!set.empty() && !set.front())
    return false;
  size_t before = set.size();
  for (Value buffer : more) {
    if (llvm::is_contained(set, buffer))
      continue;
    if (!buffer || set.size() == kBudget) {
      if (buffer)
        report(buffer.getLoc());
      set = {Value()};
      return true;
    }
    set.push_back(buffer);
  }
  return set.size() != before;
}

bool laneflow::isDynamicSharedMemory(Value value) {
  auto global = value.getDefiningOp<memref::GetGlobalOp>();
  return global ? isSharedMemory(global.getType()) &&
                      global.getType().getNumElements() == 0
                : value.getDefiningOp<gpu::DynamicSharedMemoryOp>() != nullptr;
}

std::optional<Slice> Slice::of(Value value) {
  auto view = value.getDefiningOp<memref::ViewOp>();
  if (!view || !isSharedMemory(view.getType()) ||
      !isNewBuffer(view.getSource()) || !view.getType().hasStaticShape() ||
      !view.getType().getElementType().isIntOrFloat())
    return std::nullopt;
  std::optional<int64_t> begin = getConstantIntValue(view.getByteShift());
  if (!begin)
    return std::nullopt;
  int64_t bytes =
      llvm::bit_ceil(std::max(8U, view.getType().getElementTypeBitWidth())) / 8;
  return Slice{view.getSource(), *begin,
               *begin + view.getType().getNumElements() * bytes};
}

bool BufferAnalysis::isParameter(Value buffer) {
  return isa_and_present<BlockArgument>(buffer) &&
         isa<FunctionOpInterface>(getOwner(buffer)) &&
         buffer.getParentBlock()->isEntryBlock() && !isNewBuffer(buffer);
}

bool BufferAnalysis::isConstant(Value buffer) const {
  auto use = buffer ? buffer.getDefiningOp<memref::GetGlobalOp>() : nullptr;
  return use &&
         symbols
             .lookupNearestSymbolFrom<memref::GlobalOp>(use, use.getNameAttr())
             .getConstant();
}

/// What a site passes, if `buffer` is a parameter of its callee; else null.
static Value getPassed(Operation *site, Value buffer) {
  return BufferAnalysis::isParameter(buffer)
             ? getPassedOperands(
                   site)[cast<BlockArgument>(buffer).getArgNumber()]
                   .get()
             : Value();
}

BufferAnalysis::BufferAnalysis(Operation *root)
    : calls(root, isMemory), graph(calls, calls.getUnits(), isMemory) {
  auto called = llvm::filter_to_vector(
      calls.sortTopDown(calls.getUnits()), [&](Operation *unit) {
        return !calls.getCallers(unit).empty() && !calls.isRecursive(unit);
      });
  if (called.empty())
    return;
  for (Operation *unit : llvm::reverse(called))
    summarize(cast<FunctionOpInterface>(unit));

  for (Operation *unit : called) {
    auto function = cast<FunctionOpInterface>(unit);
    findOrigins(function,
                function.isPublic() || calls.isPassedAround(function));
  }
}

void BufferAnalysis::summarize(FunctionOpInterface function) {
  if (calls.getCallers(function).empty())
    return;
  Summary summary;
  // Its stack is gone when the function returns.
  summary.effects =
      llvm::filter_to_vector<4>(getEffects(function), [](Effect effect) {
        return !effect.memory ||
               !effect.memory.getDefiningOp<memref::AllocaOp>() ||
               isSharedMemory(effect.memory.getType());
      });
  if (summary.effects.size() > kBudget) {
    report(function.getLoc());
    summary.effects = {{{}, Effect::Read}, {{}, Effect::Write}};
  }

  summary.results.resize(function.getNumResults());
  for (Block &block : function.getBlocks())
    if (Operation &exit = block.back(); exit.getNumSuccessors() == 0)
      for (auto [set, value] : llvm::zip(summary.results, exit.getOperands()))
        unite(set,
              isMemory(value.getType()) ? getBuffers(value) : Buffers{Value()});
  summaries[function] = std::move(summary);
}

void BufferAnalysis::findOrigins(FunctionOpInterface function, bool isOpen) {
  // Equal layers share a kernel, whose code counts on nothing that they pass.
  std::optional<llvm::SaveAndRestore<bool>> quiet;
  if (isa<gpu::GPUFuncOp>(*function))
    quiet.emplace(hasReported, true);
  for (Value parameter : function.getArguments()) {
    if (!isMemory(parameter.getType()) || !isParameter(parameter))
      continue;
    Buffers all(isOpen, parameter);
    for (Operation *site : calls.getCallers(function))
      for (Value buffer : getBuffersAt(site, parameter))
        unite(all, getOrigins(buffer));
    origins[parameter] = std::move(all);
  }
}

Buffers BufferAnalysis::getOrigins(Value buffer) const {
  // Only the types that the flow follows say what callers pass.
  if (isParameter(buffer) && !calls.getCallers(getOwner(buffer)).empty())
    return origins.lookup_or(buffer, Buffers{Value()});
  return {buffer};
}

/// `value` views the buffers in `own`, and all that its `sources` view.
void BufferAnalysis::findSources(Value value, Buffers &own, Buffers &sources) {
  if (isParameter(value) || isNewBuffer(value) || Slice::of(value))
    return own.push_back(value);
  Operation *op = value.getDefiningOp();
  if (Operation *callee = op ? calls.getCallee(op) : nullptr) {
    auto summary = summaries.find(callee);
    if (summary != summaries.end() && !isa<gpu::LaunchFuncOp>(op)) {
      for (Value buffer :
           summary->second.results[cast<OpResult>(value).getResultNumber()]) {
        Value passed = getPassed(op, buffer);
        (passed ? sources : own).push_back(passed ? passed : buffer);
      }
    }
  } else if (const Junction *junction =
                 graph.tracks(value) ? graph.getJunction(value) : nullptr) {
    for (OpOperand *source : junction->sources)
      sources.push_back(source->get());
  } else if (op) {
    sources = getViewedOperands(op);
  }
  if (own.empty() && sources.empty())
    own.emplace_back();
}

Buffers BufferAnalysis::getBuffers(Value memory) {
  // Finds the values that this one depends on and that have no set yet.
  SmallVector<Value> pending;
  DenseMap<Value, SmallVector<Value, 1>> dependents;
  auto discover = [&](Value value) {
    if (solved.try_emplace(value).second)
      pending.push_back(value);
  };
  discover(memory);
  llvm::SetVector<Value> changed;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Buffers sources;
    findSources(value, solved[value], sources);
    for (Value source : sources) {
      discover(source);
      dependents[source].push_back(value);
      changed.insert(source);
    }
  }

  while (!changed.empty()) {
    Value source = changed.pop_back_val();
    Buffers set = solved[source];
    for (Value dependent : dependents[source])
      if (unite(solved[dependent], set))
        changed.insert(dependent);
  }
  return solved[memory];
}

Buffers BufferAnalysis::getBuffersAt(Operation *site, Value buffer) {
  Value passed = getPassed(site, buffer);
  return passed ? getBuffers(passed) : Buffers{buffer};
}

void BufferAnalysis::addEffects(Operation *op, function_ref<void(Effect)> add) {
  Operation *callee = calls.getCallee(op);
  if (!callee) {
    for (auto [memory, kind] : getOwnEffects(op))
      for (Value buffer : memory ? getBuffers(memory) : Buffers{Value()})
        add({buffer, kind});
  } else if (auto summary = summaries.find(callee);
             summary != summaries.end()) {
    for (auto [memory, kind] : summary->second.effects)
      for (Value buffer : getBuffersAt(op, memory))
        add({buffer, kind});
  } else {
    add({{}, Effect::Read});
    add({{}, Effect::Write});
  }
}

Effects BufferAnalysis::getEffects(Operation *op) {
  Effects effects;
  llvm::SmallDenseSet<std::pair<Value, unsigned>> seen;
  op->walk([&](Operation *inner) {
    addEffects(inner, [&](Effect effect) {
      if (seen.insert({effect.memory, effect.kind}).second)
        effects.push_back(effect);
    });
  });
  return effects;
}

//===----------------------------------------------------------------------===//
// Overlap
//===----------------------------------------------------------------------===//

/// Equal for two names of one allocation.
static const void *getAllocation(Value buffer) {
  auto global = buffer.getDefiningOp<memref::GetGlobalOp>();
  if (isDynamicSharedMemory(buffer))
    return nullptr;
  return global ? global.getNameAttr().getAsOpaquePointer()
                : buffer.getAsOpaquePointer();
}

/// Whether `buffer` is a parameter that no other buffer of its function meets.
static bool isPromisedApart(Value buffer, Value other) {
  return buffer != other && BufferAnalysis::isParameter(buffer) &&
         (!BufferAnalysis::isParameter(other) ||
          getOwner(other) == getOwner(buffer)) &&
         cast<FunctionOpInterface>(getOwner(buffer))
             .getArgAttr(cast<BlockArgument>(buffer).getArgNumber(),
                         "llvm.noalias");
}

bool BufferAnalysis::mayOverlapAtOrigin(Value a, Value b) const {
  if (!a || !b)
    return true;
  if (isPromisedApart(a, b) || isPromisedApart(b, a))
    return false;
  if (isParameter(b))
    std::swap(a, b);
  // A caller can pass a global, but nothing that is allocated after the call.
  if (isParameter(a)) {
    std::optional<Slice> slice = Slice::of(b);
    bool differInSpace =
        isa<BaseMemRefType>(a.getType()) && isa<BaseMemRefType>(b.getType()) &&
        isSharedMemory(a.getType()) != isSharedMemory(b.getType());
    return !differInSpace &&
           (isParameter(b) ||
            isa<memref::GetGlobalOp, gpu::DynamicSharedMemoryOp>(
                getOwner(slice ? slice->pool : b)));
  }
  std::optional<Slice> first = Slice::of(a), second = Slice::of(b);
  return getAllocation(first ? first->pool : a) ==
             getAllocation(second ? second->pool : b) &&
         (!first || !second ||
          (first->begin < second->end && second->begin < first->end));
}

bool BufferAnalysis::mayOverlap(Value a, Value b) const {
  if (a == b)
    return true;
  if (isConstant(a) || isConstant(b) ||
      (a && b && (isPromisedApart(a, b) || isPromisedApart(b, a))))
    return false;
  Buffers others = getOrigins(b);
  return llvm::any_of(getOrigins(a), [&](Value first) {
    return llvm::any_of(others, [&](Value second) {
      return mayOverlapAtOrigin(first, second);
    });
  });
}

bool BufferAnalysis::conflict(ArrayRef<Effect> a, ArrayRef<Effect> b) const {
  for (const Effect &first : a)
    for (const Effect &second : b)
      if ((first.changesMemory() || second.changesMemory()) &&
          first.kind != Effect::Other && second.kind != Effect::Other &&
          mayOverlap(first.memory, second.memory))
        return true;
  return false;
}
