//===- Traffic.cpp - The sectors that a launch will touch -----------------===//

#include "laneflow/Report/Traffic.h"

#include "Warp.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"
#include <set>

using namespace mlir;
using namespace mlir::laneflow;
namespace json = llvm::json;

/// CUDA C++ Best Practices Guide, "Coalesced Access to Global Memory".
static constexpr int64_t kSectorBytes = 32, kLineBytes = 128;

double Traffic::getUsedShare() const {
  return sectors == 0 ? 1 : usedBytes / (sectors * kSectorBytes);
}

namespace {
/// Adds up the requests of one launch.
class Tally {
public:
  explicit Tally(const Arena &arena) : arena(arena) {}

  void add(const Warp::Request &request);
  /// Each request stands for `scale` times its weight.
  Traffic finish(double scale);

private:
  struct Access {
    double sectors = 0;
    /// The first request with the most lanes.
    Warp::Request example;
    size_t lanes = 0, exampleSectors = 0;
  };
  std::string describe(const Warp::Request &request) const;

  const Arena &arena;
  Traffic total;
  llvm::MapVector<Operation *, Access> accesses;
};
} // namespace

static SmallVector<uint64_t, 32> getStarts(const Warp::Request &request) {
  SmallVector<uint64_t, 32> starts;
  for (std::optional<int64_t> address : request.addresses)
    if (address)
      starts.push_back(*address);
  llvm::sort(starts);
  return starts;
}

void Tally::add(const Warp::Request &request) {
  SmallVector<uint64_t, 32> starts = getStarts(request);
  if (starts.empty())
    return;
  uint64_t sectors = 0, bytes = 0, end = 0;
  for (uint64_t start : starts) {
    uint64_t next = start + request.bytes;
    bytes += next - std::max(start, end);
    sectors +=
        llvm::divideCeil(next, kSectorBytes) -
        std::max(start / kSectorBytes, llvm::divideCeil(end, kSectorBytes));
    end = next;
  }
  total.requests += request.weight;
  total.sectors += request.weight * double(sectors);
  total.usedBytes += request.weight * double(bytes);
  Access &access = accesses[request.op];
  access.sectors += request.weight * double(sectors);
  if (starts.size() > access.lanes)
    access = {access.sectors, request, starts.size(), sectors};
}

std::string Tally::describe(const Warp::Request &request) const {
  auto getLine = [](Location loc) {
    auto place = loc->findInstanceOf<FileLineColLoc>();
    return place ? " on line " + std::to_string(place.getLine()) : "";
  };
  Value buffer = arena.getBuffer(int64_t(getStarts(request).back()));
  auto argument = dyn_cast_if_present<BlockArgument>(buffer);
  return llvm::formatv(
      "{0} {1}{2}",
      hasEffect<MemoryEffects::Write>(request.op) ? "store to" : "load from",
      argument ? "argument " + std::to_string(argument.getArgNumber())
               : "a buffer",
      getLine(request.op->getLoc()));
}

Traffic Tally::finish(double scale) {
  constexpr size_t kMostShown = 8;
  auto all = accesses.takeVector();
  llvm::stable_sort(all, [](const auto &a, const auto &b) {
    return a.second.sectors > b.second.sectors;
  });
  std::set<std::string> names;
  for (const auto &[op, access] : all) {
    const Warp::Request &request = access.example;
    std::string name = describe(request);
    if (names.size() == kMostShown || !names.insert(name).second)
      continue;
    uint64_t origin = llvm::alignDown(getStarts(request).front(), kLineBytes);
    json::Array offsets;
    for (std::optional<int64_t> address : request.addresses)
      offsets.push_back(address ? json::Value(*address - origin) : nullptr);
    total.warps.push_back(json::Object{{"access", name},
                                       {"bytes", request.bytes},
                                       {"sectors", access.exampleSectors},
                                       {"offsets", std::move(offsets)}});
  }
  for (double *count : {&total.requests, &total.sectors, &total.usedBytes})
    *count *= scale;
  return std::move(total);
}

/// Follows whole blocks, as warps differ in their work, up to about `budget`
/// warps.
static Traffic predict(gpu::LaunchFuncOp launch, Warp &host, Arena &arena,
                       int64_t budget) {
  auto kernel = arena.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      launch, launch.getKernel());
  auto measure = [&](gpu::KernelDim3 sizes, const Dim3 &limits) {
    Dim3 all;
    for (auto [size, value, limit] :
         llvm::zip(all, std::array{sizes.x, sizes.y, sizes.z}, limits))
      size = std::clamp<int64_t>(host.get(value)[0], 1, limit);
    return all;
  };
  const Chip &chip = *lookupChip(getDeclaredChip(kernel));
  Dim3 grid = measure(launch.getGridSizeOperandValues(), chip.maxGrid),
       block = measure(launch.getBlockSizeOperandValues(), chip.maxBlock);
  auto arguments = llvm::map_to_vector(
      launch.getKernelOperands(),
      [&](Value value) -> Fields { return host.get(value); });
  int64_t threads = llvm::product_of(block);
  double blocks = double(grid[0]) * double(grid[1]) * double(grid[2]),
         samples = std::min(blocks, std::ceil(double(budget * chip.warpSize) /
                                              double(threads)));

  Tally tally(arena);
  auto add = [&](const Warp::Request &request) { tally.add(request); };
  for (int64_t sample : llvm::seq(int64_t(samples))) {
    // One block of each equal share, at places that follow no period.
    double within = std::fmod(0.5 + double(sample) * llvm::numbers::phi, 1),
           number = std::floor((double(sample) + within) * blocks / samples);
    Dim3 id;
    for (auto [each, size] : llvm::zip(id, grid)) {
      each = int64_t(std::fmod(number, double(size)));
      number = std::floor(number / double(size));
    }
    for (int64_t first = 0; first < threads; first += chip.warpSize)
      Warp(arena,
           {grid, block, id, first,
            std::min<int64_t>(chip.warpSize, threads - first)},
           add)
          .run(kernel, arguments);
  }
  Traffic traffic = tally.finish(blocks / samples);
  traffic.kernel = kernel.getName();
  if (arena.hasAssumedSize)
    traffic.assumedSize = arena.dynamicSize;
  return traffic;
}

/// An index that is in range for every parameter.
static int64_t getSmallestSize(FunctionType type, int64_t dynamicSize) {
  std::optional<int64_t> smallest;
  for (Type input : type.getInputs())
    if (auto memref = dyn_cast<MemRefType>(input))
      for (int64_t size : memref.getShape())
        if ((size = ShapedType::isDynamic(size) ? dynamicSize : size) > 1)
          smallest = std::min(size, smallest.value_or(size));
  return smallest.value_or(dynamicSize);
}

DenseMap<Location, SmallVector<Traffic, 1>>
laneflow::predictTraffic(ModuleOp module, const DenseSet<Location> &places,
                         SizeChooser chooseSize) {
  constexpr int64_t kMostWarps = 128, kWarpsInAll = 1024;
  // Afterwards, all views and indices are made of a few kinds of ops.
  OwningOpRef<ModuleOp> plain = module.clone();
  PassManager pm(module.getContext());
  pm.enableVerifier(false);
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(affine::createAffineExpandIndexOpsPass());
  pm.addPass(createLowerAffinePass());
  DenseMap<Location, SmallVector<Traffic, 1>> byPlace;
  if (failed(pm.run(*plain)))
    return byPlace;

  llvm::MapVector<Operation *, std::optional<Traffic>> launches;
  plain->walk([&](gpu::LaunchFuncOp launch) {
    if (places.contains(launch.getLoc()))
      launches[launch];
  });
  int64_t budget = std::clamp<int64_t>(
      kWarpsInAll / std::max<int64_t>(int64_t(launches.size()), 1), 1,
      kMostWarps);
  // A helper is best reached from its callers, which know its arguments.
  SmallVector<FunctionOpInterface> functions;
  plain->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto function = dyn_cast<FunctionOpInterface>(op);
        function && !function.isExternal())
      functions.push_back(function);
    return isa<ModuleOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  std::stable_partition(functions.begin(), functions.end(),
                        [](auto function) { return function.isPublic(); });
  SymbolTableCollection symbols;
  for (FunctionOpInterface function : functions) {
    auto type =
        FunctionType::get(module.getContext(), function.getArgumentTypes(), {});
    Arena arena{symbols, chooseSize(type),
                getSmallestSize(type, chooseSize(type))};
    auto visit = [&](gpu::LaunchFuncOp launch, Warp &host) {
      if (auto *entry = launches.find(launch);
          entry != launches.end() && !entry->second)
        entry->second = predict(launch, host, arena, budget);
    };
    Warp(arena, visit).run(function);
  }

  for (auto &[launch, traffic] : launches)
    if (traffic)
      byPlace[launch->getLoc()].push_back(std::move(*traffic));
  return byPlace;
}
