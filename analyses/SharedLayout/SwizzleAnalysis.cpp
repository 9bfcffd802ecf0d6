//===- SwizzleAnalysis.cpp - What users need of a shared buffer -----------===//

#include "laneflow/SharedLayout/SwizzleAnalysis.h"
#include "laneflow/SharedLayout/Swizzle.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::shared;

void Needs::print(raw_ostream &os) const {
  llvm::ListSeparator comma;
  os << "{";
  for (auto [flag, name] : {std::pair(kCopied, "copied"),
                            {kByColumn, "by column"},
                            {kWgmma, "wgmma"},
                            {kLinear, "linear"}})
    if (has(flag))
      os << comma << name;
  os << "}";
}

bool shared::isCopy(Operation *op) {
  return isa<linalg::CopyOp, memref::CopyOp>(op) &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>);
}

bool shared::isView(Operation *op) {
  return isa<memref::SubViewOp, memref::CastOp, memref::ExpandShapeOp,
             memref::CollapseShapeOp, memref::TransposeOp,
             memref::AssumeAlignmentOp, arith::SelectOp>(op);
}

std::optional<MutableOperandRange> shared::getIndices(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<MutableOperandRange>>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            vector::LoadOp, vector::StoreOp, nvgpu::LdMatrixOp>(
          [](auto access) { return access.getIndicesMutable(); })
      .Default(std::nullopt);
}

bool SwizzleAnalysis::staysInChunk(VectorType vector, Value memref,
                                   ValueRange indices) {
  auto type = cast<MemRefType>(memref.getType());
  int64_t length = vector.getNumElements();
  return vector.getRank() == 1 && llvm::isPowerOf2_64(length) &&
         length * type.getElementTypeBitWidth() <= kChunkBytes * 8 &&
         type.getLayout().isIdentity() && !indices.empty() &&
         type.getShape().back() % length == 0 && type.hasStaticShape() &&
         divisibility.divides(length, indices.back());
}

bool SwizzleAnalysis::isByColumn(Operation *access, ValueRange indices) {
  Operation *kernel = getKernel(access);
  if (!kernel || indices.size() < 2)
    return false;
  const Uniformity &warp =
      kernels.try_emplace(kernel, kernel, /*alongX=*/true).first->second;
  return warp.varies(indices[indices.size() - 2]) &&
         !warp.varies(indices.back());
}

Needs SwizzleAnalysis::getNeeds(OpOperand &use) {
  Operation *op = use.getOwner();
  auto type = dyn_cast<MemRefType>(use.get().getType());
  if (graph.getJunction(use) || isView(op) ||
      isa<memref::DimOp, memref::DeallocOp>(op))
    return {};
  if (!type || !(type.getLayout().isIdentity() || type.isStrided()) ||
      !type.getElementType().isIntOrFloat())
    return {Needs::kLinear};
  if (isCopy(op))
    return {Needs::kCopied};
  if (isa<nvgpu::WarpgroupGenerateDescriptorOp>(op))
    return {Needs::kWgmma};
  std::optional<MutableOperandRange> range = getIndices(op);
  if (!range)
    return {Needs::kLinear};
  if (isa<nvgpu::LdMatrixOp>(op))
    return {Needs::kByColumn};

  OperandRange indices = *range;
  auto vector = dyn_cast<VectorType>(
      (op->getNumResults() ? op->getResult(0) : op->getOperand(0)).getType());
  if (vector && !staysInChunk(vector, use.get(), indices))
    return {Needs::kLinear};
  return isByColumn(op, indices) ? Needs{Needs::kByColumn} : Needs{};
}

void SwizzleAnalysis::transfer(Operation *op, unsigned) {
  for (OpOperand &use : op->getOpOperands())
    if (graph.tracks(use.get()))
      demand(use.get(),
             isView(op) ? getDemand(op->getResult(0)) : getNeeds(use));
}
