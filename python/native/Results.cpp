//===- Results.cpp - The arrays that calls return -------------------------===//

#include "Results.h"
#include "Unlocked.h"
#include <algorithm>
#include <cstdlib>
#include <pybind11/stl.h>

using namespace laneflow;
using dlpack::DataType;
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
  if (library && theirs != kNoWait &&
      theirs != std::max(reinterpret_cast<intptr_t>(stream), kLegacyDefault)) {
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

py::object Array::exportTo(const dlpack::Exchange &exchange) const {
  void *object = nullptr;
  if (exchange.import(manage<dlpack::Versioned>(*this), &object) != 0)
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(static_cast<PyObject *>(object));
}

ResultAllocator::ResultAllocator(std::shared_ptr<Library> library,
                                 Device device,
                                 const dlpack::Exchange *exchange, void *stream,
                                 Owner streamOwner)
    : library(std::move(library)), device(device), exchange(exchange),
      stream(stream), streamOwner(std::move(streamOwner)) {
  context = this;
  allocate = [](void *context, size_t bytes) {
    auto &self = *static_cast<ResultAllocator *>(context);
    return self.given.emplace_back(self.take(bytes)).get();
  };
  release = [](void *context, void *memory) {
    auto &self = *static_cast<ResultAllocator *>(context);
    self.given.erase(
        std::find(self.given.begin(), self.given.end(), self.find(memory)));
  };
}

Owner ResultAllocator::find(const void *memory) const {
  auto found = std::find_if(given.begin(), given.end(), [&](const Owner &each) {
    return each.get() == memory;
  });
  return found == given.end() ? nullptr : *found;
}

/// DLPack asks for an alignment of 256, which not all keep on the CPU.
Owner ResultAllocator::takeFromExchange(size_t bytes) {
  size_t room =
      bytes + (device.type == Device::kCpu ? kLaneflowResultAlignment : 0);
  auto size = int64_t(room);
  dlpack::Tensor prototype{nullptr, device, 1, {DataType::kUInt, 8}, &size};
  dlpack::Versioned *made = nullptr;
  if (exchange->allocate(&prototype, &made, nullptr,
                         [](void *, const char *, const char *) {}) != 0)
    return nullptr;
  void *first =
      static_cast<char *>(made->tensor.data) + made->tensor.byteOffset;
  return {std::align(kLaneflowResultAlignment, bytes, first, room),
          [made](void *) { made->deleter(made); }};
}

Owner ResultAllocator::take(size_t bytes) {
  if (exchange)
    return takeFromExchange(bytes);
  void *memory = nullptr;
  if (device.type == Device::kCpu)
    return posix_memalign(&memory, kLaneflowResultAlignment, bytes) == 0
               ? Owner(memory, std::free)
               : nullptr;
  if (!(memory = library->pool->allocate(library->pool->context, bytes)))
    return nullptr;
  return {memory, [library = library, stream = stream,
                   streamOwner = streamOwner](void *memory) {
            Library::Scope scope(*library, stream);
            library->free(memory, nullptr);
          }};
}
