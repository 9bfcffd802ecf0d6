//===- Workgroups.h - Forwards to TileLayout ------------------------------===//

#ifndef LANEFLOW_XELAYOUT_WORKGROUPS_H
#define LANEFLOW_XELAYOUT_WORKGROUPS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_WORKGROUPS_H
