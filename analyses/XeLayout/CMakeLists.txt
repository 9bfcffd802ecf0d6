laneflow_library(XeLayout
  Agreement.cpp AnchorRules.cpp Annotations.cpp Answers.cpp AssignLayouts.cpp
  BlockAccess.cpp Conversion.cpp Distributions.cpp Layout.cpp
  LayoutAnalysis.cpp LayoutPlan.cpp LayoutReasons.cpp LayoutSelection.cpp
  Notation.cpp Recipes.cpp Rule.cpp
  Space.cpp VectorRules.cpp VerifyLayouts.cpp Workgroups.cpp
  LINKS LaneflowRewrite LaneflowSelection LaneflowTarget)
