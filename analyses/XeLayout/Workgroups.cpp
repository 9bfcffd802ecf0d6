//===- Workgroups.cpp - Which threads run which code ----------------------===//

#include "laneflow/XeLayout/Workgroups.h"
#include "laneflow/Dataflow/Uniformity.h"
#include "laneflow/Target/XeInstructions.h"
#include "laneflow/XeLayout/Annotations.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::xe;

static int64_t countElements(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

static bool isLaneForm(Operation *op) {
  auto isFragmentOf = [](Type value, xegpu::TensorDescType descriptor) {
    return countElements(value) < descriptor.getNumElements();
  };
  auto isFlat = [](Type value, xegpu::MemDescType memory) {
    auto vector = dyn_cast<VectorType>(value);
    return vector && vector.getRank() < int64_t(memory.getShape().size());
  };
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<xegpu::LoadNdOp, xegpu::StoreNdOp>([&](auto access) {
        return isFragmentOf(access.getValue().getType(),
                            access.getTensorDescType());
      })
      .Case([&](xegpu::LoadMatrixOp load) {
        return isFlat(load.getType(), load.getMemDesc().getType());
      })
      .Case([&](xegpu::StoreMatrixOp store) {
        return isFlat(store.getData().getType(), store.getMemDesc().getType());
      })
      .Case([](xegpu::DpasOp dpas) { return dpas.getLhsType().getRank() == 1; })
      .Default(false);
}

/// A gather or scatter at one address is what a single lane writes.
static bool hasOneAddress(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<xegpu::LoadGatherOp, xegpu::StoreScatterOp, xegpu::PrefetchOp>(
          [](auto access) {
            Value offsets = access.getOffsets();
            return offsets && countElements(offsets.getType()) == 1;
          })
      .Default(false);
}

bool xe::isTileCode(const FlowGraph &graph) {
  auto isDescriptor = llvm::IsaPred<xegpu::TensorDescType>;
  bool found = false;
  for (Operation *op : graph.getOperations()) {
    if (!isa_and_present<xegpu::XeGPUDialect>(op->getDialect()))
      continue;
    if (isLaneForm(op))
      return false;
    found = found || (!hasOneAddress(op) && !getPorts(op).empty());
  }
  return found ||
         llvm::any_of(graph.getJunctions(), [&](const Junction &junction) {
           return isDescriptor(junction.getType());
         });
}

bool xe::readsThreadId(Operation *op) {
  if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
    auto [x, y, z] = launch.getThreadIds();
    return !x.use_empty() || !y.use_empty() || !z.use_empty();
  }
  return isa<gpu::ThreadIdOp, gpu::GlobalIdOp, gpu::SubgroupIdOp,
             gpu::LaneIdOp>(op) &&
         !op->use_empty();
}

static std::optional<int64_t> multiply(gpu::KernelDim3 sizes) {
  auto constants = getConstantIntValues({sizes.x, sizes.y, sizes.z});
  return constants ? std::optional(llvm::product_of(*constants)) : std::nullopt;
}

std::optional<int64_t> xe::getBlockThreads(Operation *kernel,
                                           const CallGraph &calls) {
  if (auto launch = dyn_cast<gpu::LaunchOp>(kernel))
    return multiply(launch.getBlockSizeOperandValues());
  if (auto known = cast<gpu::GPUFuncOp>(kernel).getKnownBlockSize())
    return llvm::product_of(*known, int64_t(1));

  std::optional<int64_t> threads;
  for (Operation *site : calls.getCallers(kernel)) {
    auto launch = dyn_cast<gpu::LaunchFuncOp>(site);
    std::optional<int64_t> size =
        launch ? multiply(launch.getBlockSizeOperandValues()) : std::nullopt;
    if (!size || size != threads.value_or(*size))
      return std::nullopt;
    threads = size;
  }
  return threads;
}

static FailureOr<int64_t> countSubgroups(Operation *kernel, const Chip &chip,
                                         const CallGraph &calls,
                                         int64_t writtenCount) {
  std::optional<int64_t> threads = getBlockThreads(kernel, calls);
  if (!threads && writtenCount)
    return writtenCount;
  if (!threads)
    return emitError(kernel->getLoc())
           << "cannot tell how many subgroups run this '" << kernel->getName()
           << "'; give the kernel a known_block_size attribute, or launch it "
              "with one constant block size";
  if (*threads < 1 || *threads % chip.warpSize != 0 ||
      *threads > chip.maxThreadsPerBlock)
    return emitError(kernel->getLoc())
           << "a block of " << *threads << " threads cannot run tiles on "
           << chip.name
           << "; make known_block_size or the launch size a multiple of "
           << chip.warpSize << ", at most " << chip.maxThreadsPerBlock;
  return *threads / chip.warpSize;
}

/// Dividing tiles among subgroups that already work on different ones would
/// leave most of each tile undone.
static LogicalResult checkUniform(Operation *scope) {
  WalkResult result = scope->walk([](Operation *op) {
    if (!readsThreadId(op))
      return WalkResult::advance();
    emitError(op->getLoc())
        << "'" << op->getName()
        << "' makes subgroups act differently, but the tiles here belong to "
           "the whole workgroup; if the kernel splits its work among "
           "subgroups itself, use op-level=subgroup";
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

FailureOr<Workgroups> Workgroups::find(const FlowGraph &graph,
                                       StringRef chipName, OpLevel level,
                                       int64_t writtenCount) {
  const CallGraph &calls = graph.getCallGraph();
  MLIRContext *context = graph.getUnits().front()->getContext();
  LayoutDialect::Memo &memo =
      context->getLoadedDialect<LayoutDialect>()->getMemo();
  Workgroups result;

  auto add = [&](Operation *scope) -> LogicalResult {
    FailureOr<const Chip *> chip = resolveChip(scope, chipName, Vendor::Intel);
    if (failed(chip))
      return failure();
    FailureOr<int64_t> count = int64_t(level == OpLevel::Subgroup);
    if (level == OpLevel::Workgroup && isKernel(scope))
      count = countSubgroups(scope, **chip, calls, writtenCount);
    if (failed(count))
      return failure();

    for (Operation *site :
         isKernel(scope) ? ArrayRef<Operation *>() : calls.getCallers(scope)) {
      if (!result.scopes.contains(calls.getUnit(site)))
        continue;
      int64_t callerCount = result.get(site).subgroups;
      if (*count && *count != callerCount)
        return emitError(site->getLoc())
               << "this call runs @"
               << SymbolTable::getSymbolName(scope).getValue() << " on "
               << callerCount << " subgroups, but another runs it on " << *count
               << "; make it private and not recursive, so that each can have "
                  "a copy";
      count = callerCount;
    }
    int subgroups = *count ? *count : std::max<int64_t>(writtenCount, 1);
    result.scopes[scope] = {*chip, subgroups, &memo};
    return subgroups > 1 ? checkUniform(scope) : success();
  };

  for (Operation *unit : calls.sortTopDown(graph.getUnits())) {
    if (failed(add(unit)))
      return failure();
    if (isKernel(unit))
      continue;
    auto addLaunch = [&](gpu::LaunchOp launch) {
      return WalkResult(add(launch));
    };
    if (unit->walk(addLaunch).wasInterrupted())
      return failure();
  }
  return result;
}

const Workgroup &Workgroups::get(Operation *op) const {
  if (scopes.size() == 1)
    return scopes.begin()->second;
  while (!scopes.contains(op))
    op = op->getParentOp();
  return scopes.at(op);
}

std::pair<Fields, int64_t> xe::surveyWrittenLayouts(const FlowGraph &graph) {
  Fields fields = kNoFields;
  int64_t count = 0;
  auto add = [&](LayoutAttr attr) {
    fields |= getFields(attr);
    if (getFields(attr) & kSubgroupFields)
      count = std::max(count, getNumSubgroups(attr));
  };
  for (Operation *op : graph.getOperations())
    for (const Port &port : getPorts(op))
      add(getWrittenLayout(op, port));
  for (const Junction &junction : graph.getJunctions())
    llvm::for_each(getWrittenLayouts(junction), add);
  return {fields, count};
}
