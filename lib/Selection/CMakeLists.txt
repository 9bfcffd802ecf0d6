laneflow_library(Selection CostGraph.cpp)
