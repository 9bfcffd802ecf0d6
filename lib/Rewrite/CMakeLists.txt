laneflow_library(Rewrite
  Dump.cpp Effort.cpp IndexBuilder.cpp Inference.cpp InferencePass.cpp Rewriter.cpp
  LINKS LaneflowDataflow)
