//===- Reasons.cpp - Why a kernel has its ops and its tiles ---------------===//

#include "Reasons.h"
#include "laneflow/Target/Chip.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/FormatVariadic.h"
#include <set>

using namespace mlir;
using namespace mlir::laneflow;

Finding fusion::explainKernel(StringRef function, ArrayRef<Operation *> ops,
                              StringRef kernel, const Schedule *schedule,
                              const Twine &ending) {
  std::set<unsigned> lines;
  for (Operation *op : ops)
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      lines.insert(place.getLine());
  SmallVector<int64_t> tile =
      schedule ? schedule->getShape() : SmallVector<int64_t>();
  return {"fusion",
          ops.back()->getLoc(),
          ("@" + function).str(),
          ops.back()->getName().getStringRef().str(),
          "",
          schedule ? llvm::formatv("@{0} computes {1}{2} in tiles of {3:$[x]}",
                                   kernel,
                                   lines.empty()       ? "it"
                                   : lines.size() == 1 ? "line "
                                                       : "lines ",
                                   llvm::iterator_range(lines),
                                   llvm::iterator_range(tile))
                         .str()
                   : ("@" + kernel + " goes through loop mapping").str(),
          llvm::json::Object{{"kernel", kernel.str()},
                             {"lines", llvm::json::Array(lines)},
                             {"tile_sizes", llvm::json::Array(tile)},
                             {"why", ending.str()}},
          {((schedule ? "it ends here because " : "it is not tiled because ") +
            ending)
               .str()}};
}

void fusion::explainTiles(Finding &finding, const Schedule &schedule,
                          ArrayRef<Schedule> runnersUp,
                          const TileWishes &wishes) {
  finding.details["runner_up"] = nullptr;
  if (!schedule.product.empty() && !wishes.product.empty()) {
    finding.notes.emplace_back("the tiles are those of --tile-sizes");
    return;
  }
  finding.notes.push_back(
      wishes.choice == 0
          ? "the tiles have these sizes because " + schedule.why.str()
          : "the tiles are the runner-up that --tile-choice asks for");
  const Schedule *runnerUp =
      llvm::find_if(runnersUp, [&](const Schedule &each) {
        return each.getShape() != schedule.getShape();
      });
  if (runnerUp == runnersUp.end()) {
    finding.notes.emplace_back("its sizes leave no other tile to try");
    return;
  }
  SmallVector<int64_t> other = runnerUp->getShape();
  finding.details["runner_up"] =
      llvm::json::Object{{"tile_sizes", llvm::json::Array(other)}};
  std::string note =
      llvm::formatv("the runner-up, which --tile-choice={0} takes, is {1:$[x]}",
                    wishes.choice + 1 + (runnerUp - runnersUp.begin()),
                    llvm::iterator_range(other));
  if (schedule.time > 0)
    note += llvm::formatv(", at {0:F2} times the estimated time",
                          runnerUp->time / schedule.time);
  finding.notes.push_back(note);
}

void fusion::explainSavings(Finding &finding, ArrayRef<Operation *> ops) {
  int64_t launches = 0, bytes = 0;
  bool isExact = true;
  SmallPtrSet<Operation *, 8> inside(llvm::from_range, ops);
  for (Operation *op :
       llvm::make_filter_range(ops, llvm::IsaPred<linalg::LinalgOp>)) {
    ++launches;
    for (Value result : op->getResults()) {
      auto type = cast<ShapedType>(result.getType());
      if (op == ops.back() ||
          !llvm::all_of(result.getUsers(),
                        [&](Operation *user) { return inside.contains(user); }))
        continue;
      isExact &= type.hasStaticShape();
      if (type.hasStaticShape())
        bytes +=
            type.getNumElements() * getStorageBits(type.getElementType()) / 8;
    }
  }
  if (launches > 1)
    finding.notes.push_back(
        llvm::formatv("unfused, its ops would be {0} launches, and pass {1}{2} "
                      "more bytes through memory",
                      launches, isExact ? "" : "over ", bytes));
}
