//===- Driver.h - A driver library, loaded at run time --------------------===//

#ifndef LANEFLOW_LIB_RUNTIME_DRIVER_H
#define LANEFLOW_LIB_RUNTIME_DRIVER_H

#include "laneflow/Runtime/Device.h"
#include <dlfcn.h>

namespace mlir::laneflow::runtime {

class Driver {
public:
  Driver(const char *file, const char *remedy)
      : handle(dlopen(file, RTLD_NOW)) {
    if (!handle)
      fail(std::string("cannot load ") + file + "; " + remedy);
  }

  explicit operator bool() const { return handle; }

  /// Null, after `fail`, if the driver is too old to have the function.
  template <typename FunctionT>
  FunctionT *find(const char *name) const {
    void *address = dlsym(handle, name);
    if (!address)
      fail(std::string("the driver lacks ") + name + "; install a newer one");
    return reinterpret_cast<FunctionT *>(address);
  }

private:
  /// Never closed, as drivers keep threads running.
  void *handle;
};

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_DRIVER_H
