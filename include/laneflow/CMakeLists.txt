foreach(library XeLayout LoopMapping Lowering)
  laneflow_tablegen(${library}/Passes.td ${library}/Passes.h.inc
    -gen-pass-decls -name ${library})
  laneflow_tablegen(${library}/Passes.td ${library}/Passes.md -gen-pass-doc)
endforeach()

foreach(library XeLayout LoopMapping)
  laneflow_tablegen(${library}/Rule.td ${library}/Rule.h.inc -gen-op-interface-decls)
  laneflow_tablegen(${library}/Rule.td ${library}/Rule.cpp.inc -gen-op-interface-defs)
endforeach()
