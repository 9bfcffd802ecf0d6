add_subdirectory(LoopMapping)
add_subdirectory(XeLayout)
