//===- Distributions.h - Forwards to TileLayout ---------------------------===//

#ifndef LANEFLOW_XELAYOUT_DISTRIBUTIONS_H
#define LANEFLOW_XELAYOUT_DISTRIBUTIONS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_DISTRIBUTIONS_H
