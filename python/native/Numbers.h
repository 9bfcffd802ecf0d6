//===- Numbers.h - Python's numbers, in the formats of MLIR's -------------===//

#ifndef LANEFLOW_PYTHON_NATIVE_NUMBERS_H
#define LANEFLOW_PYTHON_NATIVE_NUMBERS_H

#include "DLPack.h"
#include <pybind11/pybind11.h>

namespace laneflow {

/// `to` has 16 bytes. A signless integer takes the values of both kinds. Throws
/// Python's error.
void writeNumber(pybind11::handle number, dlpack::DataType type,
                 bool isSignless, void *to);
pybind11::object readNumber(dlpack::DataType type, const void *from);

} // namespace laneflow

#endif // LANEFLOW_PYTHON_NATIVE_NUMBERS_H
