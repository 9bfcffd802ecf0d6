//===- CheckReport.h - What check prints ----------------------------------===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_CHECKREPORT_H
#define LANEFLOW_TOOLS_LANEFLOW_CHECKREPORT_H

#include "laneflow/Execution/Check.h"
#include "laneflow/Report/SourceText.h"

namespace mlir::laneflow::driver {

llvm::json::Value toJson(const CheckResult &result, const SourceText &source);
void print(const CheckResult &result, raw_ostream &os);

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_CHECKREPORT_H
