laneflow_library(Target Chip.cpp XeInstructions.cpp)
