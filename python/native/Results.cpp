//===- Results.cpp - The arrays that calls return -------------------------===//

#include "Results.h"
#include "Unlocked.h"
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <pybind11/stl.h>

using namespace laneflow;
using dlpack::Device;

Owner laneflow::hold(py::object object) {
  return {object.release().ptr(), [](void *held) {
            if (!Py_IsInitialized())
              return;
            py::gil_scoped_acquire gil;
            Py_DECREF(static_cast<PyObject *>(held));
          }};
}

/// A tensor that keeps a copy of the array until its deleter is called.
template <typename ManagedT>
static ManagedT *manage(const Array &array) {
  auto *kept = new Array(array);
  auto *managed = new ManagedT{};
  managed->tensor = {
      kept->data, kept->device,       int32_t(kept->sizes.size()),
      kept->type, kept->sizes.data(), kept->strides.data()};
  managed->context = kept;
  managed->deleter = [](ManagedT *self) {
    delete static_cast<Array *>(self->context);
    delete self;
  };
  if constexpr (std::is_same_v<ManagedT, dlpack::Versioned>)
    managed->flags = array.isReadOnly ? dlpack::Versioned::kReadOnly : 0;
  return managed;
}

/// A consumer that takes the tensor renames the capsule.
template <typename ManagedT>
static py::object enclose(const Array &array) {
  static constexpr const char *kName = std::is_same_v<ManagedT, dlpack::Managed>
                                           ? "dltensor"
                                           : "dltensor_versioned";
  return py::capsule(manage<ManagedT>(array), kName, [](PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, kName))
      return;
    auto *managed =
        static_cast<ManagedT *>(PyCapsule_GetPointer(capsule, kName));
    managed->deleter(managed);
  });
}

/// Python array API standard, `__dlpack__`.
py::object Array::exportCapsule(const py::object &consumer,
                                const py::object &maxVersion,
                                const py::object &wantedDevice,
                                const py::object &copy) const {
  constexpr intptr_t kNoWait = -1, kLegacyDefault = 1;
  if (copy.is(py::bool_(true)) ||
      !(wantedDevice.is_none() ||
        wantedDevice.equal(py::make_tuple(int(device.type), device.id))))
    throw py::buffer_error("a laneflow.Array is only shared, where it is");
  intptr_t theirs =
      consumer.is_none() ? kLegacyDefault : consumer.cast<intptr_t>();
  bool isSameStream =
      theirs == std::max(reinterpret_cast<intptr_t>(stream), kLegacyDefault);
  // XLA names one stream, and computes on others.
  if (memory.isShared && !(library && isSameStream))
    *memory.isShared = true;
  if (library && theirs != kNoWait && !isSameStream) {
    Unlocked unlocked;
    Library::Scope scope(*library, stream);
    library->synchronize(data);
    scope.check();
  }
  return !maxVersion.is_none() && py::tuple(maxVersion)[0].cast<int>() >= 1
             ? enclose<dlpack::Versioned>(*this)
             : enclose<dlpack::Managed>(*this);
}

/// NumPy, "The array interface protocol". Before version 2, its `from_dlpack`
/// makes read-only arrays, and none of bools.
py::dict Array::describeForNumPy() const {
  if (device.type != Device::kCpu || !isInNumPy(type))
    throw Error("NumPy cannot hold " + getName(type) + " on " +
                getName(device) + "; use another library's from_dlpack");
  py::list steps;
  for (int64_t stride : strides)
    steps.append(stride * type.bits / 8);
  return py::dict(py::arg("version") = 3,
                  py::arg("data") = py::make_tuple(uintptr_t(data), isReadOnly),
                  py::arg("typestr") = std::string{'<', "iuf  cb"[type.code]} +
                                       std::to_string(type.bits / 8),
                  py::arg("shape") = py::tuple(py::cast(sizes)),
                  py::arg("strides") = py::tuple(steps));
}

ResultAllocator::ResultAllocator(std::shared_ptr<Library> library,
                                 Device device, py::handle allocateBeside,
                                 py::handle like, void *stream,
                                 Owner streamOwner)
    : library(std::move(library)), device(device),
      allocateBeside(allocateBeside), like(like), stream(stream),
      streamOwner(std::move(streamOwner)) {
  context = this;
  allocate = [](void *context, size_t bytes) {
    auto &self = *static_cast<ResultAllocator *>(context);
    Memory memory = self.take(bytes);
    return (self.given[memory.owner.get()] = memory).owner.get();
  };
  release = [](void *context, void *address) {
    static_cast<ResultAllocator *>(context)->given.erase(address);
  };
}

Memory ResultAllocator::find(void *address) const {
  auto found = given.find(address);
  return found == given.end() ? Memory() : found->second;
}

/// On the CPU, PyTorch aligns to 64 bytes only.
Memory ResultAllocator::takeFromFramework(size_t bytes) {
  size_t room =
      bytes + (device.type == Device::kCpu ? kLaneflowResultAlignment : 0);
  py::gil_scoped_acquire gil;
  try {
    py::tuple made = allocateBeside(room, like);
    void *first = PyLong_AsVoidPtr(made[1].ptr()), *aligned = first;
    return {{hold(made[0]),
             std::align(kLaneflowResultAlignment, bytes, aligned, room)},
            made[0].ptr(),
            static_cast<char *>(first)};
  } catch (const py::error_already_set &error) {
    if (error.matches(PyExc_KeyboardInterrupt))
      PyErr_SetInterrupt();
    return {};
  }
}

Memory ResultAllocator::take(size_t bytes) {
  if (!allocateBeside.is_none())
    return takeFromFramework(bytes);
  void *address = nullptr;
  if (device.type == Device::kCpu)
    return {posix_memalign(&address, kLaneflowResultAlignment, bytes) == 0
                ? Owner(address, std::free)
                : nullptr};
  if (!(address = library->pool->allocate(library->pool->context, bytes)))
    return {};
  // A consumer may call DLPack's deleter as soon as it has enqueued its last
  // kernel, as XLA does.
  auto isShared = std::make_shared<std::atomic<bool>>(false);
  Owner owner(address, [library = library, stream = stream,
                        streamOwner = streamOwner, isShared](void *address) {
    std::optional<Unlocked> unlocked;
    if (*isShared && Py_IsInitialized() && PyGILState_Check())
      unlocked.emplace();
    Library::Scope scope(*library, stream);
    if (*isShared)
      library->synchronizeDevice(address);
    library->free(address, nullptr);
  });
  return {owner, {}, nullptr, isShared};
}
