//===- Passes.h - Forwards to TileLayout ----------------------------------===//

#ifndef LANEFLOW_XELAYOUT_PASSES_H
#define LANEFLOW_XELAYOUT_PASSES_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_PASSES_H
