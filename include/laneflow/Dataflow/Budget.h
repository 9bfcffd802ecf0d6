//===- Budget.h - Limits that cut a search short --------------------------===//

#ifndef LANEFLOW_DATAFLOW_BUDGET_H
#define LANEFLOW_DATAFLOW_BUDGET_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::laneflow {

/// Starts a remark that a budget was reached: the result is correct, but may
/// not be the cheapest. The manual has a table of all budgets.
InFlightDiagnostic reportBudget(Location loc);

bool isBudgetReport(Diagnostic &diagnostic);

} // namespace mlir::laneflow

#endif // LANEFLOW_DATAFLOW_BUDGET_H
