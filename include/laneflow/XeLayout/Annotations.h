//===- Annotations.h - Forwards to TileLayout -----------------------------===//

#ifndef LANEFLOW_XELAYOUT_ANNOTATIONS_H
#define LANEFLOW_XELAYOUT_ANNOTATIONS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_ANNOTATIONS_H
