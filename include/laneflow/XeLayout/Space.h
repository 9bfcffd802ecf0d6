//===- Space.h - Forwards to TileLayout -----------------------------------===//

#ifndef LANEFLOW_XELAYOUT_SPACE_H
#define LANEFLOW_XELAYOUT_SPACE_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_SPACE_H
