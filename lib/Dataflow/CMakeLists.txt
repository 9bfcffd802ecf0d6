laneflow_library(Dataflow
  Buffers.cpp CallGraph.cpp Divisibility.cpp Effects.cpp FlowGraph.cpp Frequency.cpp
  Specialization.cpp Uniformity.cpp
  LINKS LaneflowTarget)
