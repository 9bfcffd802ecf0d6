laneflow_library(Dataflow
  Budget.cpp
  Buffers.cpp
  CallGraph.cpp
  Divisibility.cpp
  Driver.cpp
  FlowGraph.cpp
  Frequency.cpp
  Integers.cpp
  Specialization.cpp
  Uniformity.cpp
  LINKS LaneflowTarget)
