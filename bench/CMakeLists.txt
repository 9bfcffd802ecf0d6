find_package(benchmark REQUIRED)
laneflow_library(Generators Generators.cpp)
target_include_directories(LaneflowGenerators PUBLIC .)
laneflow_executable(laneflow-bench Solver.cpp
  LINKS LaneflowGenerators LaneflowLowering benchmark::benchmark)
