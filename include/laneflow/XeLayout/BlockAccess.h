//===- BlockAccess.h - Forwards to TileLayout -----------------------------===//

#ifndef LANEFLOW_XELAYOUT_BLOCKACCESS_H
#define LANEFLOW_XELAYOUT_BLOCKACCESS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_BLOCKACCESS_H
