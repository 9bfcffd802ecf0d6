//===- Staging.cpp - Which reads pass through shared memory ---------------===//

#include "Staging.h"
#include "Threads/Prediction.h"
#include "laneflow/Dataflow/Frequency.h"
#include "laneflow/Lowering/Resources.h"
#include "laneflow/TileLayout/Capacity.h"
#include "laneflow/TileLayout/Conversion.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

namespace {
class Planner {
public:
  Planner(const FlowGraph &graph, const Workgroups &workgroups,
          BufferAnalysis &buffers, const StagingOptions &options)
      : graph(graph), workgroups(workgroups), buffers(buffers),
        options(options), layouts(graph, workgroups.getNotation()),
        chip(*workgroups.get(graph.getUnits().front()).chip),
        b(graph.getUnits().front()) {}

  FailureOr<int64_t> run();

private:
  Layout getLayout(Value tile) const;
  int64_t getStagedBytes(Operation *op) const;
  int64_t getScratchBytes(Operation *op) const;
  std::string checkRunningAhead(vector::TransferReadOp read, scf::ForOp loop);
  FailureOr<int64_t> chooseStages(scf::ForOp loop, ArrayRef<Operation *> reads,
                                  int64_t bytes, int64_t room);
  LogicalResult refuse(ArrayRef<Operation *> reads, int64_t bytes,
                       int64_t stages, int64_t room) const;
  void report(Operation *read, int64_t stages);

  // These return the bytes that some code needs, and use at most `room`.
  FailureOr<int64_t> plan(Block &block, int64_t room);
  FailureOr<int64_t> plan(scf::ForOp loop, int64_t room);
  FailureOr<int64_t> planRegions(Operation *op, int64_t room);

  const FlowGraph &graph;
  const Workgroups &workgroups;
  BufferAnalysis &buffers;
  const StagingOptions &options;
  WrittenLayouts layouts;
  const Chip &chip;
  Builder b;
  DenseMap<Operation *, int64_t> functions;
  /// Why a read in a loop does not run ahead.
  DenseMap<Operation *, std::string> obstacles;
};
} // namespace

Layout Planner::getLayout(Value tile) const {
  Attribute attr = layouts.get(tile);
  Layout layout =
      attr ? workgroups.getNotation().read(attr, getTileShape(tile)) : Layout();
  return layout ? layout
                : Layout::getReplicated(tile.getContext(), getTileShape(tile));
}

int64_t Planner::getStagedBytes(Operation *op) const {
  std::optional<Transfer> transfer = Transfer::of(op);
  if (!transfer || op->use_empty())
    return 0;
  const Workgroup &workgroup = workgroups.get(op);
  return workgroup.target->getStagedBytes(
      *transfer, getLayout(transfer->op.getVector()), workgroup);
}

int64_t Planner::getScratchBytes(Operation *op) const {
  bool converts = op->getName().getStringRef() ==
                  workgroups.getNotation().getConversionName();
  if (!converts && !isa<vector::ContractionOp, vector::MultiDimReductionOp,
                        vector::ReductionOp>(op))
    return 0;
  Value source = op->getOperand(0), result = op->getResult(0);
  if (!isTile(source.getType()))
    return 0;
  bool isWhole = !isTile(result.getType());
  int64_t elements = isWhole ? 1 : llvm::product_of(getTileShape(result)),
          bits = getElementBits(source);
  if (converts)
    return classifyConversion(getLayout(source), getLayout(result)) ==
                   ConversionKind::SharedMemory
               ? elements * bits / 8
               : 0;

  // Subgroups that hold parts of one result each publish theirs.
  int64_t owners = getLayout(source).getNumOwners(&Dim::subgroup);
  if (auto contraction = dyn_cast<vector::ContractionOp>(op)) {
    // With an instruction, or a block for each thread, the sums have the most.
    owners = std::max<int64_t>(
        owners, getLayout(contraction.getRhs()).getNumOwners(&Dim::subgroup));
    bits = std::max<int64_t>(
        {bits, 32, getStorageBits(getElementTypeOrSelf(result))});
  }
  int64_t sharers =
      owners / (isWhole ? 1 : getLayout(result).getNumOwners(&Dim::subgroup));
  return sharers > 1 ? sharers * elements * bits / 8 : 0;
}

static bool isPredictable(vector::TransferReadOp read, Prediction &prediction) {
  SmallVector<Value> taken = {read.getBase()};
  llvm::append_range(taken, read.getIndices());
  if (Value mask = read.getMask())
    llvm::append_range(taken, mask.getDefiningOp()->getOperands());
  return llvm::all_of(taken,
                      [&](Value value) { return prediction.knows(value); });
}

/// Why a read cannot run ahead, or nothing.
std::string Planner::checkRunningAhead(vector::TransferReadOp read,
                                       scf::ForOp loop) {
  if (graph.getCallGraph().isRecursive(
          loop->getParentOfType<FunctionOpInterface>()))
    return "its function is recursive";
  if (loop.getUnsignedCmp())
    return "the loop compares without sign";
  if (Prediction prediction(loop); !isPredictable(read, prediction))
    return "its position does not follow from the induction variable";
  if (buffers.conflict(buffers.getEffects(loop), buffers.getEffects(read)))
    return "the loop may write to its source; llvm.noalias on the arguments "
           "rules that out";
  return {};
}

LogicalResult Planner::refuse(ArrayRef<Operation *> reads, int64_t bytes,
                              int64_t stages, int64_t room) const {
  InFlightDiagnostic error = emitError(reads.front()->getLoc())
                             << "'vector.transfer_read' stages ";
  auto list = [&](int64_t divisor) {
    llvm::ListSeparator separator(" and ");
    for (Operation *read : reads) {
      auto type = cast<VectorType>(read->getResult(0).getType());
      error << StringRef(separator)
            << shrinkTile(type, type.getNumElements() / divisor);
    }
  };
  list(1);
  error << ", which take " << bytes * stages << " bytes of shared memory";
  if (stages > 1)
    error << " in " << stages << " stages";
  error << ", but " << chip.name << " has " << std::max<int64_t>(room, 0)
        << " free; use ";
  if (bytes <= room)
    error << "--stages " << room / bytes << ", or ";
  error << "tiles such as ";
  list(int64_t(llvm::PowerOf2Ceil(
      llvm::divideCeilSigned(bytes * stages, std::max<int64_t>(room, 1)))));
  return error;
}

/// Two stages if they fit at all, and a third if that still leaves room for a
/// second block beside this one. More would hide no more latency.
FailureOr<int64_t> Planner::chooseStages(scf::ForOp loop,
                                         ArrayRef<Operation *> reads,
                                         int64_t bytes, int64_t room) {
  int64_t stages = options.stages;
  if (stages == 0) {
    int64_t trips = getStaticTrips(loop.getLowerBound(), loop.getUpperBound(),
                                   loop.getStep())
                        .value_or(kMaxStages);
    stages = 3 * bytes <= room - chip.blockSharedBytes / 2 ? 3
             : 2 * bytes <= room                           ? 2
                                                           : 1;
    if (stages == 1 || trips < 2)
      for (Operation *read : reads)
        obstacles[read] = trips < 2 ? "the loop runs once"
                                    : "shared memory has no room for more";
    stages = std::clamp<int64_t>(trips, 1, stages);
  }
  if (stages * bytes > room)
    return refuse(reads, bytes, stages, room);
  return stages;
}

void Planner::report(Operation *read, int64_t stages) {
  if (!options.findings)
    return;
  std::string decision = llvm::formatv("staged in {0} bytes of shared memory",
                                       getStagedBytes(read));
  if (stages > 1)
    decision += llvm::formatv(", {0} stages", stages);
  else if (obstacles.contains(read))
    decision += ", in one stage because " + obstacles[read];
  else if (read->getParentOfType<LoopLikeOpInterface>() &&
           !isa<scf::ForOp>(read->getParentOp()))
    decision += ", in one stage because it is not directly in an scf.for";
  options.findings->entries.push_back(
      {"copy",
       read->getLoc(),
       ("@" + read->getParentOfType<FunctionOpInterface>().getName()).str(),
       read->getName().getStringRef().str(),
       "",
       decision,
       llvm::json::Object{
           {"tma", false}, {"shared_memory", true}, {"stages", stages}},
       {"in its layout, the warps would touch more sectors than it has"}});
}

FailureOr<int64_t> Planner::plan(scf::ForOp loop, int64_t room) {
  SmallVector<Operation *> reads;
  int64_t bytes = 0, called = 0;
  for (auto read : loop.getOps<vector::TransferReadOp>()) {
    if (getStagedBytes(read) == 0)
      continue;
    if (std::string why = checkRunningAhead(read, loop); !why.empty()) {
      obstacles[read] = why;
      continue;
    }
    reads.push_back(read);
    bytes += getStagedBytes(read);
  }
  if (reads.empty())
    return planRegions(loop, room);
  loop.walk([&](CallOpInterface call) {
    called = std::max(called,
                      functions.lookup(graph.getCallGraph().getCallee(call)));
  });
  FailureOr<int64_t> stages = chooseStages(loop, reads, bytes, room - called);
  if (failed(stages))
    return failure();
  if (*stages == 1)
    return planRegions(loop, room);

  loop->setAttr(kStagesName, b.getI64IntegerAttr(*stages));
  for (Operation *read : reads) {
    read->setAttr(kStageBytesName, b.getI64IntegerAttr(bytes));
    report(read, *stages);
  }
  FailureOr<int64_t> below = planRegions(loop, room - *stages * bytes);
  if (failed(below))
    return failure();
  auto start = int64_t(llvm::alignTo(*below, kPoolAlignment));
  int64_t offset = start;
  for (Operation *read : reads) {
    read->setAttr(kStagedAtName, b.getI64IntegerAttr(offset));
    offset += getStagedBytes(read);
  }
  return start + *stages * bytes;
}

FailureOr<int64_t> Planner::plan(Block &block, int64_t room) {
  // The reads that are fetched together: the first, and their bytes.
  std::optional<Prediction> group;
  int64_t need = 0, grouped = 0;
  for (Operation &op : block) {
    int64_t bytes = op.hasAttr(kStageBytesName) ? 0 : getStagedBytes(&op);
    if (bytes > options.room)
      return refuse(&op, bytes, 1, options.room);
    // Beside the stages of a loop, a read may have to go without.
    if (bytes != 0 && bytes <= room) {
      if (!group || grouped + bytes > room ||
          !isPredictable(cast<vector::TransferReadOp>(op), *group)) {
        group.emplace(&op);
        grouped = 0;
      }
      op.setAttr(kStagedAtName, b.getI64IntegerAttr(grouped));
      report(&op, 1);
      grouped += bytes;
      need = std::max(need, grouped);
      continue;
    }
    if (!isMemoryEffectFree(&op) || isa<vector::ContractionOp>(op))
      group.reset();

    FailureOr<int64_t> own =
        functions.lookup(graph.getCallGraph().getCallee(&op));
    if (int64_t scratch = getScratchBytes(&op)) {
      own = std::clamp<int64_t>(room, 0, scratch);
      op.setAttr(kScratchName, b.getI64IntegerAttr(*own));
    } else if (op.getNumRegions() != 0) {
      auto loop = dyn_cast<scf::ForOp>(op);
      own = loop ? plan(loop, room) : planRegions(&op, room);
    }
    if (failed(own))
      return failure();
    need = std::max(need, *own);
  }
  return need;
}

FailureOr<int64_t> Planner::planRegions(Operation *op, int64_t room) {
  int64_t need = 0;
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      FailureOr<int64_t> own = plan(block, room);
      if (failed(own))
        return failure();
      need = std::max(need, *own);
    }
  }
  return need;
}

FailureOr<int64_t> Planner::run() {
  int64_t need = 0;
  SmallVector<Operation *> units =
      graph.getCallGraph().sortTopDown(graph.getUnits());
  for (Operation *unit : llvm::reverse(units)) {
    FailureOr<int64_t> own =
        planRegions(unit, options.room / kPoolAlignment * kPoolAlignment);
    if (failed(own))
      return failure();
    need = std::max(need, *own);
    // A member of a cycle of calls may reach any that came before it.
    functions[unit] = *own;
    if (graph.getCallGraph().isRecursive(unit))
      for (auto &[function, bytes] : functions)
        bytes = need;
  }
  return need;
}

FailureOr<int64_t> tile::planStaging(const FlowGraph &graph,
                                     const Workgroups &workgroups,
                                     BufferAnalysis &buffers,
                                     const StagingOptions &options) {
  return Planner(graph, workgroups, buffers, options).run();
}
