# Defines the targets Laneflow::*, which bring MLIR's headers and libraries.

include(CMakeFindDependencyMacro)
# LLVM's own package compiles C to find its dependencies.
enable_language(C)
include(${CMAKE_CURRENT_LIST_DIR}/RequireMLIR.cmake)
find_dependency(Boost CONFIG COMPONENTS context)

if(NOT TARGET Laneflow::Headers)
  include(${CMAKE_CURRENT_LIST_DIR}/LaneflowTargets.cmake)
  target_include_directories(Laneflow::Headers INTERFACE
    ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
endif()
