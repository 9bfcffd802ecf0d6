//===- WeightsSegment.h - Constants that join a library after the linker --===//

#ifndef LANEFLOW_TOOLS_LANEFLOW_WEIGHTSSEGMENT_H
#define LANEFLOW_TOOLS_LANEFLOW_WEIGHTSSEGMENT_H

#include "laneflow/Lowering/Host.h"

namespace mlir::laneflow::driver {

/// LLVM and the linker would each hold a copy of the weights. So they see one
/// byte, in a section that is the last in memory and a segment of its own. That
/// grows when the library is written.
class WeightsSegment {
public:
  /// Takes the weights out of the module.
  explicit WeightsSegment(ModuleOp module);

  /// Adds the section, and points the code into it.
  void reserve(llvm::Module &code) const;
  /// What the linker needs for that.
  SmallVector<StringRef, 1> getLinkerFlags() const;
  /// Moves the section to the end of the linked file.
  LogicalResult adopt(std::string linked);
  void write(raw_ostream &os) const;

private:
  std::vector<Weights> weights;
  /// Of each, and then the size of all.
  std::vector<uint64_t> offsets = {0};
  /// What comes before and after them in the file.
  std::string head, tail;
};

} // namespace mlir::laneflow::driver

#endif // LANEFLOW_TOOLS_LANEFLOW_WEIGHTSSEGMENT_H
