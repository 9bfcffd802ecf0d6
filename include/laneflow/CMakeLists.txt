foreach(library XeLayout LoopMapping Lowering)
  laneflow_tablegen(${library}/Passes.td ${library}/Passes.h.inc
    -gen-pass-decls -name ${library})
  laneflow_tablegen(${library}/Passes.td ${library}/Passes.md -gen-pass-doc)
endforeach()

foreach(library XeLayout LoopMapping)
  laneflow_tablegen(${library}/Rule.td ${library}/Rule.h.inc -gen-op-interface-decls)
  laneflow_tablegen(${library}/Rule.td ${library}/Rule.cpp.inc -gen-op-interface-defs)
endforeach()

set(reference ${PROJECT_BINARY_DIR}/pass-reference.md)
set(pages XeLayout/Passes.md LoopMapping/Passes.md Lowering/Passes.md)
file(CONFIGURE OUTPUT Heading.md CONTENT "# Pass reference\n\n")
add_custom_command(OUTPUT ${reference} DEPENDS LaneflowGenerated ${pages}
  COMMAND ${CMAKE_COMMAND} -E cat Heading.md ${pages} > ${reference})
add_custom_target(LaneflowPassReference ALL DEPENDS ${reference})
add_custom_target(laneflow-pass-reference DEPENDS LaneflowPassReference
  COMMAND ${CMAKE_COMMAND} -E copy ${reference} ${PROJECT_SOURCE_DIR}/docs)
