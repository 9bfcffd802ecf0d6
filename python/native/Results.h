//===- Results.h - The arrays that calls return ---------------------------===//

#ifndef LANEFLOW_PYTHON_NATIVE_RESULTS_H
#define LANEFLOW_PYTHON_NATIVE_RESULTS_H

#include "Arguments.h"
#include "Library.h"

namespace laneflow {

/// Keeps memory alive. Any thread may drop it, with or without the GIL.
using Owner = std::shared_ptr<void>;
Owner hold(py::object object);

/// `laneflow.Array`, from which other libraries make their own.
struct Array {
  py::object exportCapsule(const py::object &consumer,
                           const py::object &maxVersion,
                           const py::object &wantedDevice,
                           const py::object &copy) const;
  py::dict describeForNumPy() const;
  /// An array of the library that has this table.
  py::object exportTo(const dlpack::Exchange &exchange) const;

  Owner owner;
  char *data;
  dlpack::Device device;
  dlpack::DataType type;
  std::vector<int64_t> sizes, strides;
  bool isReadOnly = false;

  /// Null unless work on the array may be pending on `stream`.
  std::shared_ptr<Library> library;
  void *stream = nullptr;
};

/// Gives one call the memory for its results, on the device of its arguments.
class ResultAllocator : public LaneflowAllocator {
public:
  /// The memory is that of the library with this table, if there is one. Else
  /// `streamOwner` lives for as long as that of the pool.
  ResultAllocator(std::shared_ptr<Library> library, dlpack::Device device,
                  const dlpack::Exchange *exchange, void *stream,
                  Owner streamOwner);
  ResultAllocator(const ResultAllocator &) = delete;

  /// Null if there is no memory.
  Owner take(size_t bytes);
  /// Null if it did not give this.
  Owner find(const void *memory) const;

private:
  Owner takeFromExchange(size_t bytes);

  std::shared_ptr<Library> library;
  dlpack::Device device;
  const dlpack::Exchange *exchange;
  void *stream;
  Owner streamOwner;
  std::vector<Owner> given;
};

} // namespace laneflow

#endif // LANEFLOW_PYTHON_NATIVE_RESULTS_H
