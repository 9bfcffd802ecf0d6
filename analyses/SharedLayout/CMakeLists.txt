laneflow_library(SharedLayout AssignSwizzles.cpp Swizzle.cpp SwizzleAnalysis.cpp
  LINKS LaneflowRewrite LaneflowTarget)
