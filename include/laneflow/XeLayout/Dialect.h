//===- Dialect.h - Forwards to TileLayout ---------------------------------===//

#ifndef LANEFLOW_XELAYOUT_DIALECT_H
#define LANEFLOW_XELAYOUT_DIALECT_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_DIALECT_H
