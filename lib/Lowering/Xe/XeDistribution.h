//===- XeDistribution.h - XeGPU ops as per-lane code ----------------------===//

#ifndef LANEFLOW_LIB_LOWERING_XE_XEDISTRIBUTION_H
#define LANEFLOW_LIB_LOWERING_XE_XEDISTRIBUTION_H

#include "Threads/Threads.h"
#include "laneflow/Lowering/Distribution.h"
#include "laneflow/TileLayout/Xe/BlockAccess.h"

namespace mlir::laneflow::xe {

/// Descriptors become index registers too. A block descriptor has the fields of
/// `Surface`, a scattered one an address per element, and a `mem_desc` its
/// base. On another vendor's chip, descriptors move single elements.
class XeDistribution : public Distribution {
public:
  using Distribution::Distribution;

  /// The types that the graph of a part must track.
  static bool tracks(Type type) {
    return isTile(type) || isa<xegpu::MemDescType>(type);
  }

  /// Whether a block access starts where its layout repeats. Then an element of
  /// its memory is held by the same thread, wherever the access starts.
  bool startsAtPeriod(Value descriptor, ArrayRef<OpFoldResult> offsets);

protected:
  std::optional<LogicalResult> distributeTargetOp(Operation *op) override;

private:
  Owner getAccessOwner(Operation *op) override;
  bool isDistributed(Type type) const override { return tracks(type); }
  VectorType getCarrier(Type type, Layout layout) const override;

  // Transfers.cpp
  Registers read(const Transfer &transfer, Layout layout) override;
  void write(const Transfer &transfer, Layout layout,
             ArrayRef<Value> values) override;
  void forEachPlane(
      const Transfer &transfer, Layout layout, ArrayRef<int64_t> dims,
      function_ref<void(const Surface &, Value, ArrayRef<int64_t>)> emit);

  // BlockIO.cpp
  LogicalResult distribute(xegpu::CreateNdDescOp op);
  void distribute(xegpu::UpdateNdOffsetOp op);
  void distribute(xegpu::LoadNdOp op);
  void distribute(xegpu::StoreNdOp op);
  void distribute(xegpu::PrefetchNdOp op);
  Surface readDescriptor(Value descriptor, ArrayRef<OpFoldResult> offsets);
  void defineDescriptor(Value descriptor, const Surface &surface);
  Fit getFit(Value descriptor, ArrayRef<OpFoldResult> offsets);
  Value allowsBlocks(Fit fit, const Surface &surface);
  void forEachBlock(
      const Surface &surface, Layout layout, ArrayRef<BlockPiece> pieces,
      function_ref<void(const BlockShape &, ValueRange, ArrayRef<int64_t>)>
          emit);
  Registers loadTile(const Surface &surface, Layout layout, Type element,
                     Fit fit);
  void storeTile(const Surface &surface, Layout layout, ArrayRef<Value> values,
                 Fit fit);

  // Scattered.cpp
  /// The addresses of the elements of `tile`, and their address space.
  std::pair<SmallVector<Index>, unsigned> getAddresses(Value tile, Value memory,
                                                       Value offsets);
  SmallVector<Index> getAddresses(Value tile, Value memory,
                                  ArrayRef<OpFoldResult> offsets);
  Registers spread(Value narrow, Value tile);
  void distribute(xegpu::UpdateOffsetOp op);
  void distribute(xegpu::LoadGatherOp op);
  void distribute(xegpu::StoreScatterOp op);
  void distribute(xegpu::PrefetchOp op);
  LogicalResult distribute(xegpu::AtomicRMWOp op);
  void distribute(xegpu::LoadMatrixOp op);
  void distribute(xegpu::StoreMatrixOp op);

  // Dpas.cpp
  LogicalResult distribute(xegpu::DpasOp op);
  LogicalResult multiply(Product &product) override;

  bool hasReportedTracing = false;
};

} // namespace mlir::laneflow::xe

#endif // LANEFLOW_LIB_LOWERING_XE_XEDISTRIBUTION_H
