//===- Results.h - The arrays that calls return ---------------------------===//

#ifndef LANEFLOW_PYTHON_NATIVE_RESULTS_H
#define LANEFLOW_PYTHON_NATIVE_RESULTS_H

#include "Arguments.h"
#include "Library.h"
#include <atomic>
#include <unordered_map>

namespace laneflow {

/// Keeps memory alive. Any thread may drop it, with or without the GIL.
using Owner = std::shared_ptr<void>;
Owner hold(py::object object);

/// An allocation that results lie in.
struct Memory {
  Owner owner;
  /// The array that `Kind::allocate` gave, if it did, and its address.
  py::handle buffer;
  char *first = nullptr;
  /// For the pool's memory: whether streams that it knows nothing of may use
  /// it.
  std::shared_ptr<std::atomic<bool>> isShared;
};

/// `laneflow.Array`, from which other libraries make their own.
struct Array {
  py::object exportCapsule(const py::object &consumer,
                           const py::object &maxVersion,
                           const py::object &wantedDevice,
                           const py::object &copy) const;
  py::dict describeForNumPy() const;

  Memory memory;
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
  /// The memory comes from `allocateBeside(bytes, like)`, unless that is None.
  /// `streamOwner` lives for as long as the memory of the pool.
  ResultAllocator(std::shared_ptr<Library> library, dlpack::Device device,
                  py::handle allocateBeside, py::handle like, void *stream,
                  Owner streamOwner);
  ResultAllocator(const ResultAllocator &) = delete;

  /// It has no owner if there is no memory.
  Memory take(size_t bytes);
  /// It has no owner if it did not give this.
  Memory find(void *address) const;

private:
  Memory takeFromFramework(size_t bytes);

  std::shared_ptr<Library> library;
  dlpack::Device device;
  py::handle allocateBeside, like;
  void *stream;
  Owner streamOwner;
  std::unordered_map<void *, Memory> given;
};

} // namespace laneflow

#endif // LANEFLOW_PYTHON_NATIVE_RESULTS_H
