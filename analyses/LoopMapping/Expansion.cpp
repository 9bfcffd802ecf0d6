//===- Expansion.cpp - Rebuilds bands as mapped loops ---------------------===//

#include "Expansion.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::loops;

BandExpander::BandExpander(const Band &band)
    : band(band), b(band.getRoot()->getLoc(), band.getRoot()) {
  IRMapping hoisted;
  // The bounds are read anew, as they may be results of loops rebuilt since.
  for (Operation *op : band.loops) {
    auto loop = cast<scf::ParallelOp>(op);
    for (auto [lower, upper, step] : llvm::zip(
             loop.getLowerBound(), loop.getUpperBound(), loop.getStep())) {
      Value first = recompute(lower, hoisted),
            stride = recompute(step, hoisted);
      ranges.push_back(
          {first, stride,
           b.countTrips(first, recompute(upper, hoisted), stride)});
    }
  }
}

Index BandExpander::getTrips(const Axis &axis) {
  Index total = b.constant(1);
  for (unsigned dim : axis)
    total = b.mul(total, ranges[dim].trips);
  return total;
}

void BandExpander::bind(const Axis &axis, Index position, IRMapping &mapping) {
  // An empty band runs nothing, but its code must not divide by zero.
  auto extents = llvm::map_to_vector(axis, [&](unsigned dim) {
    return ranges[dim].trips.getConstant() == 0 ? b.constant(1)
                                                : ranges[dim].trips;
  });
  for (auto [dim, digit] : llvm::zip(axis, b.delinearize(position, extents)))
    mapping.map(
        band.dims[dim].variable,
        b.value(b.add(b.mul(digit, ranges[dim].step), ranges[dim].lower)));
}

Value BandExpander::recompute(Value value, IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (op && !mapping.contains(value) && band.getRoot()->isProperAncestor(op)) {
    for (Value operand : op->getOperands())
      recompute(operand, mapping);
    b.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

scf::ParallelOp BandExpander::buildLoop(ArrayRef<Index> trips,
                                        ArrayRef<Processor> processors,
                                        ValueRange inits,
                                        function_ref<void(ValueRange)> body) {
  SmallVector<Value> zeros(trips.size(), b.value(0)),
      ones(trips.size(), b.value(1));
  auto ends =
      llvm::map_to_vector(trips, [&](Index end) { return b.value(end); });
  auto loop = scf::ParallelOp::create(b, zeros, ends, ones, inits);
  loop->setDiscardableAttrs({makeMapping(b.getContext(), processors)});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVars());
  return loop;
}

scf::ParallelOp loops::fuseBand(RewriterBase &rewriter, const Band &band,
                                const Axis &order, Processor processor) {
  auto root = cast<scf::ParallelOp>(band.getRoot());
  if (band.dims.size() == 1) {
    NamedAttribute mapping = makeMapping(root.getContext(), processor);
    root->setAttr(mapping.getName(), mapping.getValue());
    return root;
  }

  BandExpander expander(band);
  scf::ParallelOp fused = expander.buildLoop(
      expander.getTrips(order), processor, root.getInitVals(),
      [&](ValueRange position) {
        IRMapping mapping;
        expander.bind(order, position.front(), mapping);
        for (Operation *op : band.getIterationOps())
          expander.b.clone(*op, mapping);
        if (root.getNumResults() != 0)
          expander.b.clone(*root.getBody()->getTerminator(), mapping);
      });
  rewriter.replaceOp(root, fused);
  return fused;
}
