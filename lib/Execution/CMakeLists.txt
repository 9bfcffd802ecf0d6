find_package(Boost CONFIG REQUIRED COMPONENTS context)
laneflow_library(Execution
  Array.cpp Check.cpp Entry.cpp Inputs.cpp Jit.cpp Npy.cpp Program.cpp
  Tolerances.cpp Simulator/Barriers.cpp Simulator/Counts.cpp Simulator/Format.cpp Simulator/Fp8Ops.cpp
  Reference/Functions.cpp Reference/TileMemory.cpp Reference/Tiles.cpp
  Reference/Transfers.cpp
  Simulator/Accesses.cpp Simulator/Accumulators.cpp Simulator/Proxies.cpp Simulator/Wgmma.cpp
  Simulator/HopperOps.cpp Simulator/Instrument.cpp Simulator/IntelOps.cpp
  Simulator/Memory.cpp Simulator/Mma.cpp Simulator/SharedOps.cpp
  Simulator/NvidiaOps.cpp Simulator/Scheduler.cpp Simulator/Simulator.cpp
  LINKS LaneflowLowering LaneflowRuntime Boost::context)
target_include_directories(LaneflowExecution PRIVATE . ../Lowering)
