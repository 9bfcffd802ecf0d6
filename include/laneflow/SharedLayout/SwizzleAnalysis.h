//===- SwizzleAnalysis.h - What users need of a shared buffer -------------===//

#ifndef LANEFLOW_SHAREDLAYOUT_SWIZZLEANALYSIS_H
#define LANEFLOW_SHAREDLAYOUT_SWIZZLEANALYSIS_H

#include "laneflow/Dataflow/BackwardAnalysis.h"
#include "laneflow/Dataflow/Divisibility.h"
#include "laneflow/Dataflow/Uniformity.h"
#include <map>

namespace mlir::laneflow::shared {

/// A set of needs under union.
struct Needs {
  enum Flag : uint8_t {
    /// A copy, which TMA can do if the buffer is aligned.
    kCopied = 1,
    /// The lanes of a warp take different rows, which share banks unless the
    /// buffer is swizzled.
    kByColumn = 2,
    /// wgmma, whose descriptors upstream makes for the 128-byte swizzle only.
    kWgmma = 4,
    /// A user that cannot be re-indexed.
    kLinear = 8
  };
  uint8_t flags = 0;

  bool has(Flag flag) const { return flags & flag; }
  ChangeResult meet(const Needs &other) {
    uint8_t before = std::exchange(flags, flags | other.flags);
    return before == flags ? ChangeResult::NoChange : ChangeResult::Change;
  }
  void print(raw_ostream &os) const;
};

/// Whether `op` is a `linalg.copy` or `memref.copy` between ranked buffers. Its
/// operands are the source and then the target.
bool isCopy(Operation *op);

/// Whether the result of `op` is the memory of its operands, with the same
/// element type and base.
bool isView(Operation *op);

/// The indices of a load or store that can be re-indexed. Its memref is the
/// operand before them.
std::optional<MutableOperandRange> getIndices(Operation *op);

class SwizzleAnalysis : public BackwardAnalysis<Needs> {
public:
  SwizzleAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                  const FlowGraph &graph, DriverOptions options = {})
      : BackwardAnalysis(solver, symbols, graph, options), divisibility(graph) {
  }

  /// What one use needs by itself.
  Needs getNeeds(OpOperand &use);

private:
  void transfer(Operation *op, unsigned number) override;
  bool staysInChunk(VectorType vector, Value memref, ValueRange indices);
  bool isByColumn(Operation *access, ValueRange indices);

  Divisibility divisibility;
  std::map<Operation *, Uniformity> kernels;
};

} // namespace mlir::laneflow::shared

#endif // LANEFLOW_SHAREDLAYOUT_SWIZZLEANALYSIS_H
