//===- Specialization.cpp - A helper per calling context ------------------===//

#include "laneflow/Dataflow/Specialization.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OperationSupport.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::laneflow;

static int64_t countOps(Operation *op) {
  int64_t count = 0;
  op->walk([&](Operation *) { ++count; });
  return count;
}

static void redirect(Operation *call, Operation *function) {
  cast<CallOpInterface>(call).setCalleeFromCallable(
      SymbolRefAttr::get(function));
}

/// The first of `name_1`, `name_2`, ... from `next` on that is free.
static std::string getFreeName(SymbolTable &table, const Twine &stem,
                               unsigned &next) {
  std::string name;
  do
    name = (stem + "_" + Twine(++next)).str();
  while (table.lookup(name));
  return name;
}

bool Specialization::copy(const CallGraph &calls,
                          function_ref<bool(FunctionOpInterface)> wanted) {
  std::optional<int64_t> budget;
  // The calls of each function from within copies, which `calls` predates.
  DenseMap<Operation *, SmallVector<Operation *>> copiedCalls;

  for (Operation *unit : calls.sortTopDown(calls.getUnits())) {
    SmallVector<Operation *> sites = llvm::filter_to_vector(
        calls.getCallers(unit), llvm::IsaPred<CallOpInterface>);
    llvm::append_range(sites, copiedCalls.lookup(unit));
    if (sites.size() < 2 || calls.isRecursive(unit) ||
        !wanted(cast<FunctionOpInterface>(unit)))
      continue;

    if (!budget) {
      budget = kBaseBudget;
      for (Operation *other : calls.getUnits())
        *budget += kGrowthBudget * countOps(other);
    }
    StringRef name = SymbolTable::getSymbolName(unit);
    int64_t size = countOps(unit);
    SymbolTable &table = symbols.getSymbolTable(unit->getParentOp());
    SmallVector<Copy, 1> copies;
    unsigned suffix = 0;
    Operation *last = unit;
    for (Operation *site : llvm::drop_begin(sites)) {
      if (*budget < size) {
        emitRemark(unit->getLoc())
            << "the budget for copies of helpers is spent, so some callers of @"
            << name << " share its decisions; the result is still correct";
        break;
      }
      *budget -= size;
      IRMapping mapping;
      Operation *function = unit->clone(mapping);
      SymbolTable::setSymbolName(function,
                                 getFreeName(table, name + ".copy", suffix));
      table.insert(function, std::next(last->getIterator()));
      redirect(site, function);
      for (Operation *inner : calls.getSites(unit))
        if (isa<CallOpInterface>(inner))
          copiedCalls[calls.getCallee(inner)].push_back(mapping.lookup(inner));
      originals[function] = unit;
      copies.push_back({function, site});
      last = function;
    }
    if (!copies.empty())
      families.emplace_back(unit, std::move(copies));
  }
  return !families.empty();
}

static size_t hashBody(Operation *function) {
  llvm::hash_code hash =
      hash_value(cast<FunctionOpInterface>(function).getFunctionType());
  function->getRegion(0).walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

static bool areEqual(FunctionOpInterface a, FunctionOpInterface b) {
  return a.getFunctionType() == b.getFunctionType() &&
         a.getAllArgAttrs() == b.getAllArgAttrs() &&
         a.getAllResultAttrs() == b.getAllResultAttrs() &&
         OperationEquivalence::isRegionEquivalentTo(
             &a.getFunctionBody(), &b.getFunctionBody(),
             OperationEquivalence::IgnoreLocations);
}

void Specialization::merge() {
  // Callees go first: callers can be equal only once their calls are.
  for (auto &[original, copies] : llvm::reverse(families)) {
    SymbolTable &table = symbols.getSymbolTable(original->getParentOp());
    std::unordered_multimap<size_t, FunctionOpInterface> kept;
    kept.emplace(hashBody(original), original);
    unsigned suffix = 0;

    for (auto [op, call] : copies) {
      auto function = cast<FunctionOpInterface>(op);
      size_t hash = hashBody(function);
      auto alike = llvm::make_range(kept.equal_range(hash));
      auto twin = llvm::find_if(
          alike, [&](auto &entry) { return areEqual(entry.second, function); });
      if (twin != alike.end()) {
        redirect(call, twin->second);
        table.erase(function);
        continue;
      }
      table.remove(function);
      function.setName(getFreeName(
          table, SymbolTable::getSymbolName(original).getValue(), suffix));
      function.setPrivate();
      table.insert(function);
      redirect(call, function);
      kept.emplace(hash, function);
    }
  }
  families.clear();
  originals.clear();
}
