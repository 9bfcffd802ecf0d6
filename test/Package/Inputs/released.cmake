cmake_minimum_required(VERSION 3.25)
project(Released LANGUAGES CXX)
find_package(Laneflow 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_subdirectory(examples/extending)
file(GLOB tests test/Unit/*.cpp)
add_executable(unit-tests ${tests} bench/Flows.cpp bench/Generators.cpp bench/Programs.cpp)
target_include_directories(unit-tests PRIVATE bench prefix/include/laneflow/XeLayout)
# They took these from the precompiled header.
target_compile_options(unit-tests PRIVATE "SHELL:-include mlir/Dialect/MemRef/IR/MemRef.h")
target_link_libraries(unit-tests PRIVATE Laneflow::Lowering Laneflow::XeLayout GTest::gtest_main)
