//===- StrideAnalysis.h - Which addresses a value moves -------------------===//
//
// This is reverse-mode differentiation of addresses. Each access starts a term
// with stride 1 at its own address, and each op passes the terms of its result
// to its operands, multiplied by its derivative. A value's stride in an access
// is the sum of its terms for that access: `i + i` has 2 and `(i + j) - i` has
// 0.
//
// Sums are not idempotent, so the lattice is the set of terms, each marked with
// the path of uses that it came by, and the sum is taken on reading. A term
// whose stride came from a range gets less precise as the range grows.
//
//===----------------------------------------------------------------------===//

#ifndef LANEFLOW_LOOPMAPPING_STRIDEANALYSIS_H
#define LANEFLOW_LOOPMAPPING_STRIDEANALYSIS_H

#include "laneflow/Dataflow/BackwardAnalysis.h"
#include "laneflow/LoopMapping/Rule.h"

namespace mlir::laneflow::loops {

/// A set of terms under union, with an absorbing top.
class StrideSet {
public:
  /// A set that would be larger than this becomes top.
  static constexpr size_t kBudget = 512;

  struct Term {
    /// The access's position among the graph's operations.
    unsigned access;
    uint64_t path;
    Stride stride;

    bool operator<(const Term &other) const {
      return std::tuple_cat(std::tie(access, path), stride.tie()) <
             std::tuple_cat(std::tie(other.access, other.path),
                            other.stride.tie());
    }
  };

  StrideSet() = default;
  explicit StrideSet(const Term &term) : terms{term} {}

  bool isTop() const { return top; }
  bool isEmpty() const { return !top && terms.empty(); }

  /// The terms one use further, and multiplied by `factor`.
  StrideSet through(uint64_t use, Stride factor) const;
  /// The sum of the terms of each access, by ascending access.
  SmallVector<std::pair<unsigned, Stride>, 4> getTotals() const;

  ChangeResult meet(const StrideSet &other);
  void print(raw_ostream &os) const;

private:
  SmallVector<Term, 2> terms;
  bool top = false;
};

/// Indices, wider integers and memrefs can move an address.
bool movesAddresses(Type type);

/// Where factors and bounds come from.
enum class Integers : uint8_t {
  Literal,
  /// SparseConstantPropagation and IntegerRangeAnalysis, which must be loaded
  /// into the same solver, before or after.
  FromSolver
};

class StrideAnalysis : public BackwardAnalysis<StrideSet> {
public:
  StrideAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                 const FlowGraph &graph, Integers integers,
                 DriverOptions options = {});
  StrideAnalysis(DataFlowSolver &solver, SymbolTableCollection &symbols,
                 const FlowGraph &graph, DriverOptions options = {})
      : StrideAnalysis(solver, symbols, graph, Integers::Literal, options) {}

  /// Whether some rule has asked about an integer that is no literal.
  bool hasOpenQuestions() const { return hasAsked; }

  /// The value of an integer, if it is a literal or the solver has found it.
  std::optional<int64_t> getConstant(Value integer) const;

  Operation *getAccess(unsigned number) const {
    return graph.getOperations()[number];
  }
  int64_t getAccessBytes(unsigned number) const { return accessBytes[number]; }

  /// Prints the totals of a value, such as `{memref.load@12: 4}`.
  void describe(Value value, raw_ostream &os) const;

private:
  void transfer(Operation *op, unsigned number) override;
  void transferInductionVars(Operation *loop, unsigned number);
  void pass(const StrideSet &terms, unsigned number, size_t slot,
            OpOperand &operand, Stride factor);
  bool isInNest(Block *block);
  std::optional<Derivative> differentiate(StrideRule rule);

  const DataFlowSolver &states;
  Integers integers;
  bool hasAsked = false;
  SmallVector<int64_t, 32> accessBytes;
  /// Junctions on a cycle whose value is not just a counter.
  llvm::BitVector irregular;
  llvm::SmallDenseMap<Block *, bool, 8> inNest;
};

} // namespace mlir::laneflow::loops

#endif // LANEFLOW_LOOPMAPPING_STRIDEANALYSIS_H
