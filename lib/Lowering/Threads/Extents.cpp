//===- Extents.cpp - The bytes that a memref spans ------------------------===//

#include "Extents.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::laneflow;

int64_t laneflow::getElementBytes(Operation *scope, Type element) {
  // A memref in a memref is its descriptor.
  if (auto memref = dyn_cast<BaseMemRefType>(element))
    return 8 * (memref.hasRank() ? 3 + 2 * memref.getRank() : 2);
  if (element.isTF32())
    return 4;
  DataLayout layout = DataLayout::closest(scope);
  return int64_t(llvm::alignTo(layout.getTypeSize(element),
                               layout.getTypeABIAlignment(element)));
}

bool laneflow::hasExtent(Value value) {
  auto type = value ? dyn_cast<MemRefType>(value.getType()) : nullptr;
  return type && (type.getLayout().isIdentity() || type.isStrided());
}

Extent::Extent(IndexBuilder &b, Value memref)
    : base(memref::ExtractAlignedPointerAsIndexOp::create(b, memref)
               .getResult()) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memref);
  Index lowest = metadata.getConstifiedMixedOffset(), count = b.constant(1),
        isFilled = b.constant(1);
  for (auto [size, stride] : llvm::zip(metadata.getConstifiedMixedSizes(),
                                       metadata.getConstifiedMixedStrides())) {
    Index span = b.mul(b.sub(size, 1), stride), backward = b.min(span, 0);
    lowest = b.add(lowest, backward);
    count = b.add(count, b.sub(b.max(span, 0), backward));
    isFilled = b.min(isFilled, size);
  }
  int64_t bytes = getElementBytes(metadata, getElementTypeOrSelf(memref));
  begin = b.mul(b.mul(lowest, isFilled), bytes);
  end = b.add(begin, b.mul(b.mul(count, isFilled), bytes));
  if (metadata->use_empty())
    metadata.erase();
}

Extent::Extent(IndexBuilder &b, Value memref, ValueRange indices)
    : base(memref::ExtractAlignedPointerAsIndexOp::create(b, memref)
               .getResult()) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memref);
  Index element = metadata.getConstifiedMixedOffset();
  for (auto [index, stride] :
       llvm::zip(indices, metadata.getConstifiedMixedStrides()))
    element = b.add(element, b.mul(index, stride));
  int64_t bytes = getElementBytes(metadata, getElementTypeOrSelf(memref));
  begin = b.mul(element, bytes);
  end = b.add(begin, bytes);
}

Value laneflow::testOverlap(IndexBuilder &b,
                            ArrayRef<std::pair<Value, Value>> pairs) {
  DenseMap<Value, std::pair<Index, Index>> ranges;
  auto getRange = [&](Value memref) {
    auto [entry, isNew] = ranges.try_emplace(memref);
    if (isNew) {
      Extent extent(b, memref);
      entry->second = {b.add(extent.base, extent.begin),
                       b.add(extent.base, extent.end)};
    }
    return entry->second;
  };
  Value any;
  for (auto [first, second] : pairs) {
    auto [begin, end] = getRange(first);
    auto [otherBegin, otherEnd] = getRange(second);
    Value before = b.below(begin, otherEnd);
    Value meet = b.materialize(b.both(before, b.below(otherBegin, end)));
    any = any ? arith::OrIOp::create(b, any, meet) : meet;
  }
  return any ? any : b.integer(0, 1);
}
