#ifndef LANEFLOW_LOOPMAPPING_RULE_TD
#define LANEFLOW_LOOPMAPPING_RULE_TD

include "mlir/IR/OpBase.td"

def StrideRule : OpInterface<"StrideRule"> {
  let cppNamespace = "::mlir::laneflow::loops";
  let description = [{
    Gives the derivative of an op's result, or of the address that it accesses,
    with respect to its operands. A memref stands for its address in bytes.
    Operands of an op without a rule have an unknown effect.
  }];
  let methods = [
    InterfaceMethod<"Differentiates the op.",
      "::mlir::laneflow::loops::Derivative", "differentiate">,
    InterfaceMethod<"The same, for a rule that can use the ranges of integers.",
      "::mlir::laneflow::loops::Derivative", "differentiateWithin",
      (ins "::mlir::laneflow::loops::Ranges":$ranges), [{}],
      [{ return ::mlir::laneflow::loops::differentiate($_op); }]>
  ];
}

#endif // LANEFLOW_LOOPMAPPING_RULE_TD
