laneflow_library(Report Explanation.cpp Page.cpp SourceText.cpp LINKS LaneflowRewrite)

# The page and its script become one string literal.
file(READ Page.js script)
file(READ Page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT Page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page.html Page.js)
target_include_directories(LaneflowReport PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
