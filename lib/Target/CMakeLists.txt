laneflow_library(Target Chip.cpp Effects.cpp XeInstructions.cpp)
