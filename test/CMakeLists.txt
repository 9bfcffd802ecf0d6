find_package(GTest REQUIRED)
laneflow_executable(laneflow-unit-tests
  Unit/CostGraphTest.cpp Unit/FrameworkTest.cpp Unit/LayoutTest.cpp
  LINKS LaneflowLowering LaneflowGenerators GTest::gtest_main)
target_include_directories(laneflow-unit-tests PRIVATE ../analyses/XeLayout)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND lit-22 --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

# The tests build these against the installed package. Here they are for the linter.
add_subdirectory(../examples/extending extending EXCLUDE_FROM_ALL)
foreach(example client toy-opt NarrowIntegers)
  target_link_libraries(${example} PRIVATE LaneflowWarnings)
endforeach()
