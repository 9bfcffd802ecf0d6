//===- AssignSwizzles.cpp - The layout of shared buffers ------------------===//

#include "laneflow/SharedLayout/AssignSwizzles.h"
#include "laneflow/Dataflow/Buffers.h"
#include "laneflow/SharedLayout/Swizzle.h"
#include "laneflow/SharedLayout/SwizzleAnalysis.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::shared;

namespace {
/// Buffers that control flow merges, with all their views. They get one layout.
struct Family {
  SmallVector<Value> values, buffers;
  Needs needs;
};

class SwizzleInference : public Inference {
public:
  SwizzleInference(Operation *root, const Chip &chip) : chip(chip) {
    root->walk([&](memref::GetGlobalOp use) {
      if (!getKernel(use))
        namedByHelpers.insert(use.getNameAttr());
    });
    findLoneSlices(root);
  }

  bool tracks(Type type) const override { return isSharedMemory(type); }
  LogicalResult decide(Job &job) const override;

private:
  void findLoneSlices(Operation *root);
  bool isOwned(Value buffer) const;
  int64_t getSpan(ArrayRef<Value> buffers) const;
  LogicalResult plan(const Family &family, SwizzleAnalysis &analysis,
                     Job &job) const;

  const Chip &chip;
  DenseSet<Attribute> namedByHelpers;
  /// Slices whose bytes their kernel reaches by no other name.
  DenseSet<Value> loneSlices;
};
} // namespace

static std::vector<Family> findFamilies(const FlowGraph &graph,
                                        const SwizzleAnalysis &analysis) {
  llvm::IntEqClasses classes(graph.getValues().size());
  DenseMap<std::pair<Operation *, Attribute>, unsigned> globals;
  SmallVector<unsigned> buffers;
  for (auto [number, value] : llvm::enumerate(graph.getValues())) {
    Operation *op = value.getDefiningOp();
    if (const Junction *junction = graph.getJunction(number);
        junction && !junction->sources.empty()) {
      for (unsigned source : junction->sourceNumbers)
        classes.join(number, source);
    } else if (op && isView(op)) {
      for (Value operand : op->getOperands())
        if (graph.tracks(operand))
          classes.join(number, graph.getNumber(operand));
    } else {
      buffers.push_back(number);
      if (auto global = dyn_cast_if_present<memref::GetGlobalOp>(op))
        classes.join(
            number,
            globals.try_emplace({getKernel(op), global.getNameAttr()}, number)
                .first->second);
    }
  }
  classes.compress();
  std::vector<Family> families(classes.getNumClasses());
  for (auto [number, value] : llvm::enumerate(graph.getValues()))
    families[classes[number]].values.push_back(value);
  for (unsigned buffer : buffers) {
    Family &family = families[classes[buffer]];
    family.buffers.push_back(graph.getValues()[buffer]);
    (void)family.needs.meet(analysis.getDemand(buffer));
  }
  return families;
}

void SwizzleInference::findLoneSlices(Operation *root) {
  llvm::MapVector<Operation *, SmallVector<Value>> slices;
  root->walk([&](memref::ViewOp view) {
    if (Slice::of(view) && getKernel(view))
      slices[getKernel(view)].push_back(view);
  });
  if (slices.empty())
    return;
  BufferAnalysis buffers(root);
  for (auto &[kernel, views] : slices) {
    Effects effects = buffers.getEffects(kernel);
    for (Value slice : views)
      if (llvm::none_of(effects, [&](const Effect &effect) {
            return effect.kind != Effect::Other && effect.memory != slice &&
                   buffers.mayOverlap(effect.memory, slice);
          }))
        loneSlices.insert(slice);
  }
}

/// Whether all users of the buffer are in sight, and its alignment can be set.
bool SwizzleInference::isOwned(Value buffer) const {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  Operation *owner = getOwner(buffer);
  if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity() ||
      !type.getElementType().isIntOrFloat())
    return false;
  if (std::optional<Slice> slice = Slice::of(buffer))
    return slice->begin % kLineBytes == 0 &&
           (slice->pool.getDefiningOp<gpu::DynamicSharedMemoryOp>() ||
            isOwned(slice->pool));
  if (auto global = dyn_cast<memref::GetGlobalOp>(owner))
    return !namedByHelpers.contains(global.getNameAttr());
  return isa<memref::AllocOp, memref::AllocaOp>(owner) || isKernel(owner);
}

/// The bytes of a row, if all buffers agree and can have a swizzle that spans
/// as many; else 0.
int64_t SwizzleInference::getSpan(ArrayRef<Value> buffers) const {
  auto spans = llvm::map_to_vector(buffers, [&](Value buffer) -> int64_t {
    auto type = cast<MemRefType>(buffer.getType());
    unsigned bits = type.getElementTypeBitWidth();
    if (type.getRank() < 2 || bits < 8 || bits > 64 ||
        !llvm::isPowerOf2_32(bits))
      return 0;
    int64_t span = type.getShape().back() * bits / 8;
    std::optional<Slice> slice = Slice::of(buffer);
    return !slice || (loneSlices.contains(buffer) &&
                      slice->begin % getAlignment(span) == 0)
               ? span
               : 0;
  });
  return llvm::all_equal(spans) &&
                 llvm::is_contained({32, 64, 128}, spans.front())
             ? spans.front()
             : 0;
}

/// What an earlier run wrote on a copy. The accesses that it re-indexed are no
/// longer in the family, so the choice stands.
static std::optional<int64_t> findDecision(const Family &family) {
  for (Value value : family.values)
    for (OpOperand &use : value.getUses())
      if (auto swizzle = use.getOwner()->getAttrOfType<IntegerAttr>(
              getSwizzleAttrName(use)))
        return swizzle.getInt();
  return std::nullopt;
}

static void planReindexing(Operation *access, unsigned memref, int64_t swizzle,
                           Plan &plan) {
  plan.expansions.push_back(
      {access, [=](RewriterBase &) {
         IndexBuilder b(access->getLoc(), access);
         MutableOperandRange indices = *getIndices(access);
         Place place = reindex(
             b, {access->getOperand(memref), OperandRange(indices)}, swizzle);
         access->setOperand(memref, place.memref);
         indices.assign(place.indices);
       }});
}

LogicalResult SwizzleInference::plan(const Family &family,
                                     SwizzleAnalysis &analysis,
                                     Job &job) const {
  const Needs &needs = family.needs;
  bool owned = llvm::all_of(family.buffers,
                            [&](Value buffer) { return isOwned(buffer); });
  int64_t span =
      owned && !needs.has(Needs::kLinear) ? getSpan(family.buffers) : 0;
  std::optional<int64_t> decided = findDecision(family);
  if (needs.has(Needs::kWgmma) && decided.value_or(span) != kLineBytes) {
    InFlightDiagnostic error =
        emitError(family.buffers.front().getLoc())
        << "wgmma reads this copied buffer, which cannot get the 128-byte "
           "swizzle; declare it in the "
           "kernel with rows of 128 bytes, and use it only in copies, loads "
           "and stores";
    for (Value value : family.values)
      for (OpOperand &use : value.getUses())
        if (analysis.getNeeds(use).has(Needs::kLinear))
          error.attachNote(use.getOwner()->getLoc())
              << "this use cannot be re-indexed";
    return error;
  }
  if (!owned)
    return success();

  int64_t swizzle = decided.value_or(
      needs.has(Needs::kWgmma) || (needs.has(Needs::kByColumn) && chip.hasTma)
          ? span
          : 0);
  Builder b(family.buffers.front().getContext());
  auto annotate = [&](Operation *op, StringRef name) {
    job.plan.attributes.push_back(
        {op, b.getStringAttr(name), b.getI64IntegerAttr(swizzle)});
  };
  for (Value buffer : family.buffers)
    if (Operation *op = buffer.getDefiningOp())
      annotate(op, kSwizzleAttrName);
  for (Value value : family.values) {
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (isCopy(user))
        annotate(user, getSwizzleAttrName(use));
      else if (swizzle != 0 && getIndices(user))
        planReindexing(user, use.getOperandNumber(), swizzle, job.plan);
    }
    if (!job.wantsReasons)
      continue;
    job.plan.reasons.push_back({"buffer", getOwner(value), value});
    Plan::Reason &reason = job.plan.reasons.back();
    llvm::raw_string_ostream lattice(reason.lattice);
    analysis.getDemand(value).print(lattice);
    reason.decision =
        llvm::formatv("swizzle {0}, aligned to {1} bytes",
                      swizzle ? std::to_string(swizzle) + "b" : "none",
                      getAlignment(swizzle));
    reason.details = llvm::json::Object{{"swizzle", swizzle},
                                        {"alignment", getAlignment(swizzle)}};
  }
  return success();
}

LogicalResult SwizzleInference::decide(Job &job) const {
  if (llvm::none_of(job.graph.getOperations(), isCopy))
    return success();
  Solved<SwizzleAnalysis> analysis(job.graph, job.driver);
  job.finishAnalysis(*analysis);
  for (const Family &family : findFamilies(job.graph, *analysis))
    if (family.needs.has(Needs::kCopied) &&
        failed(plan(family, *analysis, job)))
      return failure();
  return success();
}

LogicalResult laneflow::assignSwizzles(Operation *root, const Chip &chip,
                                       const InferenceOptions &options) {
  root->getContext()->loadDialect<memref::MemRefDialect>();
  return runInference(root, SwizzleInference(root, chip), options);
}
