//===- Rule.h - Forwards to TileLayout ------------------------------------===//

#ifndef LANEFLOW_XELAYOUT_RULE_H
#define LANEFLOW_XELAYOUT_RULE_H

#include "laneflow/XeLayout/Released.h"

#endif // LANEFLOW_XELAYOUT_RULE_H
