find_package(Boost CONFIG REQUIRED COMPONENTS context)
laneflow_library(Execution
  Array.cpp Bounds.cpp Check.cpp DynamicSizes.cpp Entry.cpp InputNeeds.cpp Inputs.cpp
  Jit.cpp Npy.cpp Program.cpp
  Simulator/Barriers.cpp Simulator/Counts.cpp Simulator/Format.cpp Simulator/Fp8Ops.cpp
  Reference/Arithmetic.cpp Reference/Builder.cpp Reference/Functions.cpp Reference/Linalg.cpp
  Reference/Rounding.cpp Reference/TensorOps.cpp Reference/Tensors.cpp
  Reference/TileMemory.cpp Reference/Tiles.cpp Reference/Transfers.cpp
  Simulator/Accesses.cpp Simulator/Accumulators.cpp Simulator/Proxies.cpp Simulator/Wgmma.cpp
  Simulator/HopperOps.cpp Simulator/Instrument.cpp Simulator/IntelOps.cpp
  Simulator/Memory.cpp Simulator/Mma.cpp Simulator/SharedOps.cpp
  Simulator/NvidiaOps.cpp Simulator/Scheduler.cpp Simulator/Simulator.cpp
  LINKS LaneflowLowering LaneflowRuntime Boost::context)
target_include_directories(LaneflowExecution PRIVATE . ../Lowering)
