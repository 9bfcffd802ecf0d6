laneflow_library(Dataflow
  CallGraph.cpp Divisibility.cpp FlowGraph.cpp Frequency.cpp Specialization.cpp
  Uniformity.cpp)
