//===- WideLanes.cpp - A target for layout assignment ---------------------===//

#include "laneflow/Lowering/Passes.h"
#include "laneflow/TileLayout/Target.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;
using namespace mlir::laneflow;

namespace {
/// A chip on which a lane moves 8 bytes at once, where a row has that many.
class WideLanes : public tile::Target {
  void placeLanes(MutableArrayRef<tile::Dim> dims, int elementBits,
                  const tile::Workgroup &workgroup) const override {
    Target::placeLanes(dims, elementBits, workgroup);
    tile::Dim &row = dims.back();
    row.lane.data =
        std::gcd(row.size / row.lane.count, std::max(1, 64 / elementBits));
  }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  registry.addExtension(+[](MLIRContext *, tile::LayoutDialect *dialect) {
    static const WideLanes target;
    dialect->setTarget(Vendor::Nvidia, target);
  });
  return asMainReturnCode(MlirOptMain(argc, argv, "wide-opt\n", registry));
}
