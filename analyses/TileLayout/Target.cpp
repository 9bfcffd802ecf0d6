//===- Target.cpp - What a vendor's chips add to layout assignment --------===//

#include "laneflow/TileLayout/Target.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

const Notation &Target::getNotation() const {
  static const Notation own;
  return own;
}

void Target::placeLanes(MutableArrayRef<Dim> dims, int,
                        const Workgroup &workgroup) const {
  spreadLanes(dims, /*withinInst=*/false, workgroup.chip->warpSize);
}

SmallVector<Layout>
Target::getNaturalLayouts(MLIRContext *context, ArrayRef<int64_t> shape,
                          int elementBits, const Workgroup &workgroup,
                          ArrayRef<int64_t> whole, size_t limit) const {
  SmallVector<Dim, 4> dims = llvm::map_to_vector<4>(shape, Dim::whole);
  placeLanes(dims, elementBits, workgroup);
  return addSubgroups(context, dims, workgroup.subgroups, whole, limit);
}

bool Target::accessesSharedMemory(Operation *op) const {
  return llvm::any_of(op->getOperandTypes(), isSharedMemory);
}
