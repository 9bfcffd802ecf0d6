# Finds MLIR 22, or stops and says what to install.

find_package(MLIR CONFIG QUIET HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  if(MLIR_FOUND)
    set(laneflow_found "MLIR ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}")
  else()
    set(laneflow_found "no MLIR")
  endif()
  message(FATAL_ERROR
    "Laneflow needs MLIR 22, but found ${laneflow_found}. Install it with "
    "'apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev', or set "
    "MLIR_DIR to the lib/cmake/mlir folder of an MLIR 22 with shared libMLIR.")
endif()
