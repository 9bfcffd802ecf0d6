//===- Lookahead.cpp - Which reads may start before their time ------------===//

#include "Lookahead.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

static bool knowsAll(Prediction &prediction, ValueRange values) {
  return llvm::all_of(values,
                      [&](Value value) { return prediction.knows(value); });
}

bool tile::isPredictable(Operation *op, Prediction &prediction) {
  auto read = cast<vector::TransferReadOp>(op);
  return prediction.knows(read.getBase()) &&
         knowsAll(prediction, read.getIndices()) &&
         (!read.getMask() ||
          knowsAll(prediction, read.getMask().getDefiningOp()->getOperands()));
}

std::string tile::checkRunningAhead(Operation *read, BufferAnalysis &buffers) {
  auto loop = cast<scf::ForOp>(read->getParentOp());
  if (buffers.getCallGraph().isRecursive(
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

ValueRange tile::getControls(Operation *op) {
  return op->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1);
}

std::string tile::checkStartingEarly(ArrayRef<Operation *> reads,
                                     BufferAnalysis &buffers) {
  auto kernel = reads.front()->getParentOfType<FunctionOpInterface>();
  if (!kernel.getFunctionBody().hasOneBlock())
    return "the kernel branches between blocks";
  Prediction prediction(kernel);
  Operation *outermost = nullptr;
  for (Operation *op = reads.front()->getParentOp(); op != kernel;
       op = op->getParentOp()) {
    if (!isa<scf::ForOp, scf::IfOp>(op))
      return ("the loop is inside '" + op->getName().getStringRef() + "'")
          .str();
    if (!knowsAll(prediction, getControls(op)))
      return "how often the loop runs does not follow from the kernel's "
             "parameters";
    outermost = op;
  }
  for (Operation *read : reads) {
    if (!isPredictable(read, prediction))
      return "where the loop reads does not follow from the kernel's "
             "parameters";
    Effects own = buffers.getEffects(read);
    for (Operation *op = outermost; op; op = op->getPrevNode())
      if (buffers.conflict(buffers.getEffects(op), own))
        return "the kernel may first write to what the loop reads; "
               "llvm.noalias on the arguments rules that out";
  }
  return {};
}
