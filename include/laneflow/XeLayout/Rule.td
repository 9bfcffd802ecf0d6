#ifndef LANEFLOW_XELAYOUT_RULE_TD
#define LANEFLOW_XELAYOUT_RULE_TD

include "mlir/IR/OpBase.td"

def LayoutRule : OpInterface<"LayoutRule"> {
  let cppNamespace = "::mlir::laneflow::xe";
  let description = [{
    Says which layouts an op's tiles can have together. The tile operands and
    then the tile results are the op's *ports*, numbered from zero, and a
    `Config` gives a layout to each. The same rule serves propagation in both
    directions, selection and verification.

    An op without a rule that is `Elementwise` has one layout on all ports.
    Any other gets whole tiles in every thread.
  }];

  let methods = [
    InterfaceMethod<[{
        Adds the configurations in which `port` has `layout`. If there are
        none, it may add the nearest that the op can run.
      }], "void", "adapt",
      (ins "const ::mlir::laneflow::xe::Workgroup &":$workgroup,
           "unsigned":$port, "::mlir::laneflow::xe::Layout":$layout,
           "::mlir::laneflow::xe::Configs &":$configs)>,
    InterfaceMethod<[{
        Adds the configurations that the op wants of its own accord. An op
        that offers any is an anchor.
      }], "void", "offer",
      (ins "const ::mlir::laneflow::xe::Workgroup &":$workgroup,
           "::mlir::laneflow::xe::Configs &":$configs), [{}], [{ return; }]>,
    InterfaceMethod<[{
        All that the answers depend on besides the op's name, the types of its
        ports and the workgroup. Ops that agree in this share their answers,
        which is faster. By default each op is asked for itself.
      }], "::std::optional<::mlir::laneflow::xe::Variant>", "getVariant",
      (ins), [{}], [{ return ::std::nullopt; }]>,
    InterfaceMethod<"Reports an op that the chip cannot run in any layout.",
      "::llvm::LogicalResult", "checkSupported",
      (ins "const ::mlir::laneflow::xe::Workgroup &":$workgroup), [{}],
      [{ return ::mlir::success(); }]>
  ];
}

#endif // LANEFLOW_XELAYOUT_RULE_TD
