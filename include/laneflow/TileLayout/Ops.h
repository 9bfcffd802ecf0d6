//===- Ops.h - The ops of Laneflow's dialect ------------------------------===//

#ifndef LANEFLOW_TILELAYOUT_OPS_H
#define LANEFLOW_TILELAYOUT_OPS_H

#include "laneflow/TileLayout/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "laneflow/TileLayout/Ops.h.inc"

#endif // LANEFLOW_TILELAYOUT_OPS_H
