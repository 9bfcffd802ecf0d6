laneflow_library(Rewrite Dump.cpp Inference.cpp IndexBuilder.cpp Rewriter.cpp
  LINKS LaneflowDataflow)
