laneflow_library(LoopMapping
  Band.cpp Coalescing.cpp Expansion.cpp FlatExpansion.cpp Geometry.cpp
  HostOnly.cpp MapLoops.cpp Mapping.cpp Normalize.cpp Reassociation.cpp
  RowGroups.cpp Rules.cpp StrideAnalysis.cpp
  LINKS LaneflowRewrite LaneflowSelection LaneflowTarget)
