//===- LayoutSelection.h - Forwards to TileLayout -------------------------===//

#ifndef LANEFLOW_XELAYOUT_LAYOUTSELECTION_H
#define LANEFLOW_XELAYOUT_LAYOUTSELECTION_H

#include "laneflow/TileLayout/LayoutSelection.h"
#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_LAYOUTSELECTION_H
