//===- SourceText.h - The text that a module was parsed from ----*- C++ -*-===//

#ifndef LANEFLOW_REPORT_SOURCETEXT_H
#define LANEFLOW_REPORT_SOURCETEXT_H

#include "laneflow/Rewrite/Inference.h"

namespace mlir::laneflow {

class SourceText {
public:
  /// Both strings must outlive this. For bytecode, `text` is empty.
  SourceText(StringRef name, StringRef text) : name(name), text(text) {
    text.split(lines, '\n');
  }

  StringRef getName() const { return name; }
  StringRef getText() const { return text; }

  /// Nothing for a location that is not in this text.
  std::optional<unsigned> getLine(Location loc) const;

  /// What the text calls the value that a finding is about. Empty if a pass
  /// made the value. MLIR keeps no names, so this reads them at the location.
  std::string getValueName(const Finding &finding) const;

private:
  StringRef name, text;
  SmallVector<StringRef> lines;
};

} // namespace mlir::laneflow

#endif // LANEFLOW_REPORT_SOURCETEXT_H
