//===- Budget.cpp - Limits that cut a search short ------------------------===//

#include "laneflow/Dataflow/Budget.h"

using namespace mlir;

static constexpr StringLiteral kTag = "laneflow.budget";

InFlightDiagnostic laneflow::reportBudget(Location loc) {
  InFlightDiagnostic remark = emitRemark(loc);
  remark.getUnderlyingDiagnostic()->getMetadata().emplace_back(kTag);
  return remark;
}

bool laneflow::isBudgetReport(Diagnostic &diagnostic) {
  return llvm::any_of(diagnostic.getMetadata(), [](DiagnosticArgument &tag) {
    return tag.getKind() ==
               DiagnosticArgument::DiagnosticArgumentKind::String &&
           tag.getAsString() == kTag;
  });
}
