//===- Answers.h - Forwards to TileLayout ---------------------------------===//

#ifndef LANEFLOW_XELAYOUT_ANSWERS_H
#define LANEFLOW_XELAYOUT_ANSWERS_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_ANSWERS_H
