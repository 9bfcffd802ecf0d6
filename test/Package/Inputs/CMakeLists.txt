cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(Laneflow GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
FetchContent_MakeAvailable(Laneflow)

add_subdirectory(${laneflow_SOURCE_DIR}/examples/extending extending)
