//===- Agreement.cpp - Checks of written layouts --------------------------===//

#include "Agreement.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

LogicalResult tile::checkFit(Operation *op, Type tile, Attribute attr,
                             const Workgroup &workgroup) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tile).getShape();
  const Notation &notation = workgroup.target->getNotation();
  std::string misfit = notation.findMisfit(attr, shape);
  if (misfit.empty() &&
      notation.read(attr, shape).getSpan(&Dim::lane) > workgroup.chip->warpSize)
    misfit = "it has more lanes than a subgroup";
  if (!misfit.empty())
    return emitError(op->getLoc())
           << "'" << op->getName() << "' gives " << attr << " to " << tile
           << ", but " << misfit << "; correct the layout or remove it";
  int32_t needed = notation.read(attr, shape).getSpan(&Dim::subgroup);
  if (needed > workgroup.subgroups)
    return emitError(op->getLoc())
           << "'" << op->getName() << "' has " << attr << ", which needs "
           << needed << " subgroups, but it runs on " << workgroup.subgroups
           << "; change sg_layout or known_block_size";
  return success();
}

LogicalResult tile::checkFit(const Junction &junction, Attribute attr,
                             const Workgroup &workgroup) {
  Operation *op = junction.getOwner();
  if (auto layout = dyn_cast<Layout>(attr); layout && layout.isShared())
    return emitError(op->getLoc())
           << "'" << op->getName() << "' passes on a tile in " << attr
           << ", but only tiles in registers can be passed on; remove the "
              "layout";
  return checkFit(op, junction.getType(), attr, workgroup);
}

static std::string describe(const Port &port) {
  if (port.operand)
    return "operand " + std::to_string(port.operand->getOperandNumber());
  return "the result";
}

LogicalResult tile::checkPorts(Operation *op, ArrayRef<Port> ports,
                               ArrayRef<Attribute> attrs,
                               const Workgroup &workgroup) {
  Rule rule(op);
  const Notation &notation = workgroup.target->getNotation();
  // Ops that only move elements may regroup them into other instructions.
  bool isStrict = rule.isElementwise() || notation.fixesInstructions(op);
  auto agrees = [&](Layout layout, Attribute attr) {
    Layout written = attr ? notation.overlay(layout, attr) : layout;
    return written &&
           (isStrict ? written == layout : written.hasSameOwners(layout));
  };

  struct Miss {
    size_t count, given, wrong;
    Layout needed;
  };
  std::optional<Miss> nearest;
  for (size_t given : llvm::reverse(llvm::seq(attrs.size()))) {
    Attribute attr = attrs[given];
    if (!attr)
      continue;
    Value tile = ports[given].value;
    Configs configs;
    for (Layout layout :
         {notation.overlay(
              getNaturalLayouts(workgroup, tile).front().layouts[0], attr),
          notation.read(attr, getTileShape(tile))})
      if (layout)
        rule.adapt(workgroup, ports, given, layout, configs);
    for (const Config &config : configs) {
      Miss miss{0, given};
      for (auto [port, layout] : llvm::enumerate(config.layouts))
        if (!agrees(layout, attrs[port]))
          miss = {miss.count + 1, given, port, layout};
      if (miss.count == 0)
        return success();
      if (!nearest || miss.count < nearest->count)
        nearest = miss;
    }
  }

  InFlightDiagnostic error = emitError(op->getLoc())
                             << "'" << op->getName() << "' cannot run on "
                             << workgroup.chip->name << " with ";
  if (!nearest) {
    llvm::ListSeparator separator(" and ");
    for (auto [port, attr] : llvm::zip(ports, attrs))
      if (attr)
        error << StringRef(separator) << attr << " on " << describe(port);
    return error << "; remove these layouts to have them inferred";
  }
  Attribute wrong = attrs[nearest->wrong];
  error << wrong << " on " << describe(ports[nearest->wrong]) << "; ";
  if (nearest->given != nearest->wrong)
    error << "with " << attrs[nearest->given] << " on "
          << describe(ports[nearest->given]) << ", ";
  return error << "it needs "
               << notation.write(
                      nearest->needed, {}, notation.getFields(wrong),
                      workgroup.subgroups,
                      VectorType::get(nearest->needed.getShape(),
                                      IndexType::get(op->getContext())))
               << " there";
}

LogicalResult tile::checkEdge(Operation *op, Type tile, Attribute produced,
                              Attribute wanted, const Notation &notation) {
  Layout both = notation.overlay(
      notation.read(produced, cast<ShapedType>(tile).getShape()), wanted);
  if (both && notation.overlay(both, produced) == both)
    return success();
  return emitError(op->getLoc())
         << "'" << op->getName() << "' takes " << tile << " in " << wanted
         << ", but it arrives in " << produced
         << "; make them equal or insert the op "
         << notation.getConversionName();
}
