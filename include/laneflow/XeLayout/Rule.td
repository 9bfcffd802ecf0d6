#ifndef LANEFLOW_XELAYOUT_RULE_TD
#define LANEFLOW_XELAYOUT_RULE_TD

include "laneflow/TileLayout/Rule.td"

#endif // LANEFLOW_XELAYOUT_RULE_TD
