//===- Driver.h - A driver library, loaded at run time --------------------===//

#ifndef LANEFLOW_LIB_RUNTIME_DRIVER_H
#define LANEFLOW_LIB_RUNTIME_DRIVER_H

#include "laneflow/Runtime/Device.h"
#include <atomic>
#include <dlfcn.h>

namespace mlir::laneflow::runtime {

template <typename FunctionT>
struct DriverFunction {
  /// False, after `fail`, if the driver is too old to have it.
  explicit operator bool() const {
    if (!address)
      reportLack();
    return address;
  }
  [[gnu::cold, gnu::noinline]] void reportLack() const {
    fail(std::string("the driver lacks ") + name + "; install a newer one");
  }

  const char *name;
  FunctionT *address;
};

class Driver {
public:
  constexpr Driver(const char *file, const char *remedy)
      : file(file), remedy(remedy) {}

  /// False, after `fail`, if it is missing.
  bool load() {
    if (!handle && !(handle = dlopen(file, RTLD_NOW)))
      fail(std::string("cannot load ") + file + "; " + remedy);
    return handle;
  }
  /// Whether anyone in the process has loaded it.
  bool isLoaded() {
    if (void *found = handle ? nullptr : dlopen(file, RTLD_LAZY | RTLD_NOLOAD))
      handle = found;
    return handle;
  }

  /// It must be loaded.
  template <typename FunctionT>
  DriverFunction<FunctionT> find(const char *name) const {
    return {name, reinterpret_cast<FunctionT *>(dlsym(handle, name))};
  }

private:
  const char *file, *remedy;
  /// Never closed, as drivers keep threads running.
  std::atomic<void *> handle = nullptr;
};

/// Looks a function up only the first time that this place is reached.
#define LANEFLOW_FIND(driver, type, name)                                      \
  [] {                                                                         \
    static const auto function = (driver).find<type>(name);                    \
    return function;                                                           \
  }()

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_DRIVER_H
