laneflow_executable(laneflow-opt laneflow-opt/Main.cpp LINKS LaneflowLowering)

add_library(LaneflowPlugin MODULE plugin/Plugin.cpp)
set_target_properties(LaneflowPlugin PROPERTIES PREFIX "")
target_link_libraries(LaneflowPlugin PRIVATE LaneflowLowering LaneflowWarnings)

laneflow_executable(laneflow
  laneflow/Compile.cpp laneflow/Execute.cpp laneflow/Explain.cpp laneflow/Input.cpp
  laneflow/Main.cpp laneflow/Output.cpp laneflow/Watchdog.cpp
  LINKS LaneflowExecution LaneflowReport)

laneflow_publish(laneflow laneflow)
laneflow_publish(laneflow-opt laneflow-opt)
laneflow_publish(LaneflowPlugin Plugin)
