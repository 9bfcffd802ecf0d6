#ifndef LANEFLOW_LOWERING_DISTRIBUTION_TD
#define LANEFLOW_LOWERING_DISTRIBUTION_TD

include "mlir/IR/OpBase.td"

def DistributionRule : OpInterface<"DistributionRule"> {
  let cppNamespace = "::mlir::laneflow::tile";
  let description = [{
    Turns an op on tiles into the code of one lane. Its tiles have the layouts
    of one configuration of its `LayoutRule`.

    An op without a rule that is `Elementwise` is repeated for each register.
    Any other runs as it is, on whole tiles.
  }];
  let methods = [
    InterfaceMethod<[{
        Emits the code with `b`, and defines every result through `d`. The op is
        erased afterwards.
      }], "::llvm::LogicalResult", "distribute",
      (ins "::mlir::laneflow::tile::Distribution &":$d,
           "::mlir::laneflow::IndexBuilder &":$b)>
  ];
}

#endif // LANEFLOW_LOWERING_DISTRIBUTION_TD
