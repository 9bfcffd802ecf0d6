//===- Notation.h - Forwards to TileLayout --------------------------------===//

#ifndef LANEFLOW_XELAYOUT_NOTATION_H
#define LANEFLOW_XELAYOUT_NOTATION_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_NOTATION_H
