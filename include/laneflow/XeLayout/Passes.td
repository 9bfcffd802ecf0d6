#ifndef LANEFLOW_XELAYOUT_PASSES_TD
#define LANEFLOW_XELAYOUT_PASSES_TD

include "laneflow/TileLayout/Passes.td"

#endif // LANEFLOW_XELAYOUT_PASSES_TD
