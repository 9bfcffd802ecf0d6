//===- Conversion.h - Forwards to TileLayout ------------------------------===//

#ifndef LANEFLOW_XELAYOUT_CONVERSION_H
#define LANEFLOW_XELAYOUT_CONVERSION_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_CONVERSION_H
