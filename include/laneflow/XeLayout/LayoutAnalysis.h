//===- LayoutAnalysis.h - Forwards to TileLayout --------------------------===//

#ifndef LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H
#define LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_LAYOUTANALYSIS_H
