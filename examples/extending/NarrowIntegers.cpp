//===- NarrowIntegers.cpp - A new analysis and its rewrite ----------------===//
//
// Computes in i32 each i64 of which only the low half is ever used. Loops,
// branches, calls and signatures are left to the framework.
//
//===----------------------------------------------------------------------===//

#include "laneflow/Rewrite/InferencePass.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
using namespace mlir::laneflow;

/// Whether the low half of the result depends on low halves alone.
static bool isModular(Operation *op) {
  auto flags =
      dyn_cast_if_present<arith::ArithIntegerOverflowFlagsInterface>(op);
  return flags && !flags.hasNoSignedWrap() && !flags.hasNoUnsignedWrap() &&
         isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op);
}

static bool isExported(const Junction &junction) {
  auto symbol = dyn_cast<SymbolOpInterface>(junction.getOwner());
  return symbol && symbol.isPublic();
}

namespace {
struct Halves {
  bool high = false;

  ChangeResult meet(const Halves &other) {
    return other.high && !std::exchange(high, true) ? ChangeResult::Change
                                                    : ChangeResult::NoChange;
  }
  void print(raw_ostream &os) const { os << (high ? "both" : "low"); }
};

struct HalvesAnalysis : BackwardAnalysis<Halves> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HalvesAnalysis)
  using BackwardAnalysis::BackwardAnalysis;

  void transfer(Operation *op, unsigned) override {
    bool cuts =
        isa<arith::TruncIOp>(op) && op->getResult(0).getType().isInteger(32);
    for (OpOperand &use : op->getOpOperands()) {
      if (const Junction *junction = graph.getJunction(use))
        demand(use.get(), {isExported(*junction)});
      else if (graph.tracks(use.get()))
        demand(use.get(),
               isModular(op) ? getDemand(op->getResult(0)) : Halves{!cuts});
    }
  }

  bool isNarrow(const Junction &junction) const {
    return !isExported(junction) &&
           llvm::none_of(junction.values,
                         [&](Value value) { return getDemand(value).high; });
  }
  bool isNarrow(Value value) const {
    const Junction *junction = graph.getJunction(value);
    return junction
               ? isNarrow(*junction)
               : isModular(value.getDefiningOp()) && !getDemand(value).high;
  }
};

struct NarrowPass : PassWrapper<NarrowPass, OperationPass<>>, Inference {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NarrowPass)
  StringRef getArgument() const override { return "narrow-integers"; }

  bool tracks(Type type) const override { return type.isSignlessInteger(64); }

  LogicalResult decide(Job &job) const override {
    Solved<HalvesAnalysis> analysis(job.graph, job.driver);
    job.finishAnalysis(*analysis);
    Type i32 = IntegerType::get(job.graph.getUnits().front()->getContext(), 32);
    for (const Junction &junction : job.graph.getJunctions())
      if (analysis->isNarrow(junction))
        job.plan.junctions.push_back({&junction, i32});
    for (Value value : job.graph.getValues()) {
      bool isNarrow = analysis->isNarrow(value);
      if (isNarrow && !job.graph.getJunction(value))
        job.plan.types.push_back({value, i32});
      Plan::Conversion cut{value, {}, [=](OpBuilder &b) -> Value {
                             return arith::TruncIOp::create(b, value.getLoc(),
                                                            i32, value);
                           }};
      for (OpOperand &use : value.getUses()) {
        Operation *user = use.getOwner();
        const Junction *junction = job.graph.getJunction(use);
        if (isNarrow && isa<arith::TruncIOp>(user))
          job.plan.expansions.push_back(
              {user, [=](RewriterBase &b) { b.replaceOp(user, value); }});
        else if (!isNarrow &&
                 (junction ? analysis->isNarrow(*junction)
                           : isModular(user) &&
                                 analysis->isNarrow(user->getResult(0))))
          cut.uses.push_back(&use);
      }
      if (!cut.uses.empty())
        job.plan.conversions.push_back(cut);
    }
    return success();
  }

  void runOnOperation() override {
    if (failed(runInference(getOperation(), *this)))
      signalPassFailure();
  }
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "NarrowIntegers", "1",
          [] { PassRegistration<NarrowPass>(); }};
}
