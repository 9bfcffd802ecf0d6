laneflow_library(Lowering
  ConvertDeviceCode.cpp DeviceMemory.cpp EmitBinary.cpp Expansions.cpp ExposeLoops.cpp
  Host.cpp LoopsToLaunch.cpp Modules.cpp NarrowFloats.cpp NarrowIndices.cpp
  Nvgpu.cpp Partials.cpp Pipelines.cpp StageBuffers.cpp Threads.cpp UniformCode.cpp
  Copies/CopyToTma.cpp Copies/PlainCopy.cpp Copies/TensorCopy.cpp
  Copies/TensorMaps.cpp Copies/TmaProtocol.cpp
  Tiles/Conversions.cpp Tiles/Distribution.cpp Tiles/Reductions.cpp
  Tiles/VectorOps.cpp
  Xe/BlockIO.cpp Xe/DistributeTiles.cpp Xe/Dpas.cpp Xe/OpenCLBuiltins.cpp
  Xe/Scattered.cpp Xe/SpirV.cpp
  LINKS LaneflowLoopMapping LaneflowSharedLayout LaneflowXeLayout)
target_include_directories(LaneflowLowering PRIVATE .)
