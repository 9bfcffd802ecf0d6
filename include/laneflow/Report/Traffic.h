//===- Traffic.h - The sectors that a launch will touch ---------*- C++ -*-===//

#ifndef LANEFLOW_REPORT_TRAFFIC_H
#define LANEFLOW_REPORT_TRAFFIC_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace mlir::laneflow {

/// The global accesses of one launch of thread code, from a sample of its
/// warps.
struct Traffic {
  std::string kernel;
  double requests = 0, sectors = 0;
  /// The bytes of those sectors that some lane wants.
  double usedBytes = 0;
  /// What dynamic sizes were taken to be, if there are any.
  std::optional<int64_t> assumedSize;
  /// For the busiest accesses, where the lanes of one request go.
  llvm::json::Array warps;

  double getSectorsPerRequest() const {
    return requests == 0 ? 0 : sectors / requests;
  }
  double getUsedShare() const;
};

/// Gives the size of the dynamic dimensions of a host function's parameters.
using SizeChooser = function_ref<int64_t(FunctionType)>;

/// Predicts the launches at these places, in their order at each. The kernels
/// of `module` must be outlined.
DenseMap<Location, SmallVector<Traffic, 1>>
predictTraffic(ModuleOp module, const DenseSet<Location> &places,
               SizeChooser chooseSize);

} // namespace mlir::laneflow

#endif // LANEFLOW_REPORT_TRAFFIC_H
