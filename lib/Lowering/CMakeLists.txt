laneflow_library(Lowering
  ConvertDeviceCode.cpp DeviceMemory.cpp EmitBinary.cpp ExposeLoops.cpp
  Host.cpp LoopsToLaunch.cpp Modules.cpp NarrowFloats.cpp Pipelines.cpp
  StageBuffers.cpp Threads.cpp
  UniformCode.cpp
  Tiles/Conversions.cpp Tiles/Distribution.cpp Tiles/Reductions.cpp
  Tiles/VectorOps.cpp
  Xe/BlockIO.cpp Xe/DistributeTiles.cpp Xe/Dpas.cpp Xe/OpenCLBuiltins.cpp
  Xe/Scattered.cpp Xe/SpirV.cpp
  LINKS LaneflowLoopMapping LaneflowXeLayout)
target_include_directories(LaneflowLowering PRIVATE .)
