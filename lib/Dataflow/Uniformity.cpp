//===- Uniformity.cpp - What the threads of a block agree on --------------===//

#include "laneflow/Dataflow/Uniformity.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::laneflow;

bool laneflow::isKernel(Operation *op) {
  auto function = dyn_cast<gpu::GPUFuncOp>(op);
  return function ? function.isKernel() : isa<gpu::LaunchOp>(op);
}

Operation *laneflow::getKernel(Operation *op) {
  while (op && !isKernel(op))
    op = op->getParentOp();
  return op;
}

/// Whether the results of `op` may differ between threads whose operands agree.
static bool isSource(Operation *op, bool alongX) {
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
    return !alongX || id.getDimension() == gpu::Dimension::x;
  if (isa<gpu::SubgroupIdOp>(op))
    return !alongX;
  if (isa<memref::AllocOp, memref::AllocaOp>(op))
    return !gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
        cast<MemRefType>(op->getResultTypes()[0]));
  return isa<gpu::GlobalIdOp, gpu::LaneIdOp>(op) ||
         op->getName().getDialectNamespace() == "nvvm" ||
         (!isa<RegionBranchOpInterface, memref::LoadOp>(op) &&
          !isMemoryEffectFree(op));
}

Uniformity::Uniformity(Operation *kernel, bool alongX) : kernel(kernel) {
  if (auto launch = dyn_cast<gpu::LaunchOp>(kernel)) {
    auto [x, y, z] = launch.getThreadIds();
    mark(x);
    if (!alongX)
      mark({y, z});
    mark(launch.getPrivateAttributions());
  } else {
    mark(cast<gpu::GPUFuncOp>(kernel).getPrivateAttributions());
  }
  kernel->getRegion(0).walk([&](Operation *op) {
    if (op->getNumResults() != 0 && isSource(op, alongX))
      mark(op->getResults());
  });
  while (!worklist.empty())
    for (OpOperand &use : worklist.pop_back_val().getUses())
      pass(use);
}

void Uniformity::mark(ValueRange values) {
  for (Value value : values)
    if (varying.insert(value).second)
      worklist.push_back(value);
}

void Uniformity::pass(OpOperand &use) {
  Operation *op = use.getOwner();
  bool isTerminator = op->hasTrait<OpTrait::IsTerminator>();
  // What an scf.for carries, or an scf.if yields, does not steer it.
  Operation *owner = isTerminator ? op->getParentOp() : op;
  if (auto loop = dyn_cast<scf::ForOp>(owner);
      loop && (isTerminator ||
               use.getOperandNumber() >= loop.getNumControlOperands())) {
    unsigned number = use.getOperandNumber() -
                      (isTerminator ? 0 : loop.getNumControlOperands());
    return mark({loop.getRegionIterArg(number), loop.getResult(number)});
  }
  if (isTerminator && isa<scf::IfOp, scf::IndexSwitchOp>(owner))
    return mark(owner->getResult(use.getOperandNumber()));

  if (!divergent.insert(owner).second)
    return;
  mark(owner->getResults());
  for (Region &region : owner->getRegions())
    for (Block &block : llvm::drop_begin(region, owner == kernel))
      mark(block.getArguments());
}

bool Uniformity::isConvergent(Operation *op) const {
  for (; op != kernel; op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::IndexSwitchOp,
             scf::ExecuteRegionOp, affine::AffineForOp, affine::AffineIfOp>(
            parent) &&
        parent != kernel)
      return false;
    if (divergent.contains(parent) &&
        (parent != kernel || !op->getBlock()->isEntryBlock()))
      return false;
  }
  return true;
}
