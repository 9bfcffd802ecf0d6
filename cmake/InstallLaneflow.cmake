# `cmake --install`, the package for find_package(Laneflow), and the .deb.

include(CMakePackageConfigHelpers)

# The driver finds the runtime in ../lib, so these folders are fixed.
get_property(laneflow_targets GLOBAL PROPERTY LANEFLOW_PUBLIC_TARGETS)
set_target_properties(${laneflow_targets} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${laneflow_targets} EXPORT LaneflowTargets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(DIRECTORY include/laneflow ${PROJECT_BINARY_DIR}/include/laneflow
  DESTINATION include
  FILES_MATCHING PATTERN *.h PATTERN *.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)
install(DIRECTORY docs examples DESTINATION share/doc/laneflow)
install(FILES README.md DESTINATION share/doc/laneflow)

install(EXPORT LaneflowTargets NAMESPACE Laneflow:: DESTINATION lib/cmake/Laneflow)
write_basic_package_version_file(LaneflowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  cmake/LaneflowConfig.cmake cmake/RequireMLIR.cmake
  ${PROJECT_BINARY_DIR}/LaneflowConfigVersion.cmake
  DESTINATION lib/cmake/Laneflow)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Laneflow project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libboost-context-dev, libmlir-22-dev, llvm-22-dev, mlir-22-tools")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, ocl-icd-libopencl1")
  include(CPack)
endif()
