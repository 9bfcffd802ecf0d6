//===- RowGroups.cpp - Several short reductions in one block --------------===//

#include "RowGroups.h"
#include "Expansion.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::loops;

namespace {
/// An iteration of a band, cut in two before an op of its body.
struct Cut {
  Cut(const Band &band, Operation *finish);

  SmallVector<Operation *> first, second;
  /// What the second half takes from the first: values that follow from the
  /// induction variables, and the others.
  SmallVector<Value> recomputed, handed;
};
} // namespace

Cut::Cut(const Band &band, Operation *finish) : first(band.getIterationOps()) {
  second.assign(llvm::find(first, finish), first.end());
  first.pop_back_n(second.size());

  SmallPtrSet<Operation *, 16> earlier(llvm::from_range, first);
  llvm::SetVector<Value> crossing;
  for (Operation *op : second)
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (earlier.contains(operand.getDefiningOp()))
          crossing.insert(operand);
    });
  for (Value value : crossing)
    (isComputable(value, band.getRoot(), /*allowVariables=*/true) ? recomputed
                                                                  : handed)
        .push_back(value);
}

bool loops::canGroupRows(const Band &band, Operation *finish) {
  Cut cut(band, finish);
  auto needsBlock = [](Operation *op) {
    return WalkResult(
        failure(isa<scf::ParallelOp, memref::AllocOp, memref::AllocaOp>(op)));
  };
  return band.getRoot()->getNumResults() == 0 && !cut.second.empty() &&
         llvm::none_of(cut.second,
                       [&](Operation *op) {
                         return op->walk(needsBlock).wasInterrupted();
                       }) &&
         llvm::all_of(cut.handed, [](Value value) {
           return value.getType().isIntOrIndexOrFloat();
         });
}

scf::ParallelOp loops::groupRows(RewriterBase &rewriter, const Band &band,
                                 const Axis &order, Operation *finish) {
  Cut cut(band, finish);
  BandExpander expander(band);
  IndexBuilder &b = expander.b;
  Index total = expander.getTrips(order);

  auto buildGroup = [&](ValueRange group) {
    Index start = b.mul(group.front(), kRowsPerGroup);
    Index rows = total.getConstant().value_or(1) % kRowsPerGroup == 0
                     ? b.constant(kRowsPerGroup)
                     : b.min(b.sub(total, start), kRowsPerGroup);
    auto slots = llvm::map_to_vector(cut.handed, [&](Value value) -> Value {
      return memref::AllocaOp::create(
          b, MemRefType::get(kRowsPerGroup, value.getType()));
    });

    b.loop(0, rows, 1, [&](Value row) {
      IRMapping mapping;
      expander.bind(order, b.add(start, row), mapping);
      for (Operation *op : cut.first)
        b.clone(*op, mapping);
      for (auto [value, slot] : llvm::zip(cut.handed, slots))
        memref::StoreOp::create(b, mapping.lookup(value), slot, row);
    });
    expander.buildLoop(rows, Processor::ThreadX, {}, [&](ValueRange row) {
      IRMapping mapping;
      expander.bind(order, b.add(start, row.front()), mapping);
      for (Value value : cut.recomputed)
        expander.recompute(value, mapping);
      for (auto [value, slot] : llvm::zip(cut.handed, slots))
        mapping.map(value, memref::LoadOp::create(b, slot, row));
      for (Operation *op : cut.second)
        b.clone(*op, mapping);
    });
  };
  scf::ParallelOp groups = expander.buildLoop(
      b.ceilDiv(total, kRowsPerGroup), Processor::BlockX, {}, buildGroup);
  rewriter.eraseOp(band.getRoot());
  return groups;
}
