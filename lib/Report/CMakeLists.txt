laneflow_library(Report Explanation.cpp LINKS LaneflowRewrite)
