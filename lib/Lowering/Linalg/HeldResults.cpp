//===- HeldResults.cpp - Results that upstream's bufferization does not see
//===//

#include "HeldResults.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::laneflow;

using bufferization::BufferizationDialect;

bool HeldResults::suits(func::FuncOp function) {
  constexpr unsigned kManyResults = 8;
  return function.getNumResults() > kManyResults &&
         function.getBody().hasOneBlock();
}

HeldResults::HeldResults(func::FuncOp function)
    : function(function), attributes(function.getResAttrsAttr()) {
  Operation *exit = function.front().getTerminator();
  ImplicitLocOpBuilder b(exit->getLoc(), exit);
  SmallVector<Value> held, rest;
  for (Value result : exit->getOperands()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    isHeld.push_back(type != nullptr);
    if (!type)
      rest.push_back(result);
    else
      held.push_back(bufferization::ToBufferOp::create(
          b, MemRefType::get(type.getShape(), type.getElementType()), result,
          /*read_only=*/true));
  }
  OpBuilder top(function);
  sink = func::FuncOp::create(top, b.getLoc(),
                              ("laneflow.results." + function.getName()).str(),
                              b.getFunctionType(ValueRange(held), {}));
  sink.setPrivate();
  func::CallOp::create(b, sink, held);
  exit->setOperands(rest);
  function.removeResAttrsAttr();
  function.setType(
      b.getFunctionType(function.getArgumentTypes(), ValueRange(rest)));
}

func::CallOp HeldResults::getCall() {
  auto calls = function.front().getOps<func::CallOp>();
  return *llvm::find_if(calls, [&](func::CallOp call) {
    return call.getCallee() == sink.getName();
  });
}

void HeldResults::release(function_ref<bool(Value)> releases) {
  Operation *exit = function.front().getTerminator();
  func::CallOp call = getCall();
  auto nextHeld = call->operand_begin(), nextReturned = exit->operand_begin();
  SmallVector<Value> held, returned;
  for (unsigned number : llvm::seq(isHeld.size())) {
    Value result = *(isHeld[number] ? nextHeld : nextReturned)++;
    isHeld[number] = isHeld[number] && !releases(result);
    (isHeld[number] ? held : returned).push_back(result);
  }
  call->setOperands(held);
  exit->setOperands(returned);
  Builder b(function);
  sink.setType(b.getFunctionType(ValueRange(held), {}));
  function.setType(
      b.getFunctionType(function.getArgumentTypes(), ValueRange(returned)));
}

/// The allocation that the result is a view of; null if it may be another.
static memref::AllocOp findAllocation(Value result) {
  while (auto view = result.getDefiningOp<ViewLikeOpInterface>())
    result = view.getViewSource();
  return result.getDefiningOp<memref::AllocOp>();
}

void HeldResults::releaseShared() {
  release([](Value result) {
    memref::AllocOp allocation = findAllocation(result);
    if (allocation)
      allocation->setAttr(BufferizationDialect::kManualDeallocation,
                          UnitAttr::get(result.getContext()));
    return !allocation;
  });
}

HeldResults::~HeldResults() {
  release([](Value result) {
    if (memref::AllocOp allocation = findAllocation(result))
      allocation->removeAttr(BufferizationDialect::kManualDeallocation);
    return true;
  });
  getCall().erase();
  sink.erase();
  if (attributes)
    function.setResAttrsAttr(attributes);
}
