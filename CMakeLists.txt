cmake_minimum_required(VERSION 3.25)
project(Laneflow VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Loop mapping and tile layout inference for MLIR GPU code")

option(LANEFLOW_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LANEFLOW_PYTHON "Build the Python package into python/" OFF)
option(LANEFLOW_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/RequireMLIR.cmake)
include(CMakeDependentOption)
cmake_dependent_option(LANEFLOW_STATIC_DRIVER
  "Link MLIR into the laneflow program, which then starts four times as fast" ON
  "EXISTS ${LLVM_LIBRARY_DIR}/libMLIRIR.a;PROJECT_IS_TOP_LEVEL OR SKBUILD" OFF)
include(cmake/AddLaneflow.cmake)

add_subdirectory(include/laneflow)
add_subdirectory(lib)
add_subdirectory(analyses)
add_subdirectory(tools)
include(cmake/InstallLaneflow.cmake)

if(LANEFLOW_PYTHON)
  add_subdirectory(python)
endif()

if(LANEFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(test)
endif()
