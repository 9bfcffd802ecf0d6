//===- Layout.h - Forwards to TileLayout ----------------------------------===//

#ifndef LANEFLOW_XELAYOUT_LAYOUT_H
#define LANEFLOW_XELAYOUT_LAYOUT_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_LAYOUT_H
