//===- Library.cpp - A compiled library and the runtime inside it ---------===//

#include "Library.h"
#include <dlfcn.h>

using namespace laneflow;

Library::Library(const std::string &path)
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle)
    throw Error(dlerror());
  interface = static_cast<const char *>(dlsym(handle, "laneflowInterface"));
  if (!interface) {
    dlclose(handle);
    throw Error("it does not describe its functions; make it with this "
                "release's laneflow compile");
  }
  decltype(laneflowGetPool) *getPool = nullptr;
  bind(getPool, "laneflowGetPool");
  pool = getPool();
  bind(synchronize, "laneflowSynchronize");
  bind(trimPool, "laneflowTrimPool");
  bind(copy, "mgpuMemcpy");
  bind(free, "mgpuMemFree");
  bind(takeError, "laneflowTakeError");
  bind(setQuiet, "laneflowSetQuiet");
  bind(setStream, "laneflowSetStream");
  bind(setAllocator, "laneflowSetAllocator");
}

Library::~Library() { dlclose(handle); }

void *Library::find(const std::string &name) const {
  void *address = dlsym(handle, name.c_str());
  if (!address)
    throw Error("the library lacks " + name + "; compile it again");
  return address;
}

Library::Scope::Scope(const Library &library, void *stream,
                      const LaneflowAllocator *allocator)
    : library(library), stream(library.setStream(stream)),
      allocator(library.setAllocator(allocator)) {
  ++depth;
  library.setQuiet(1);
}

Library::Scope::~Scope() {
  if (--depth == 0) {
    library.takeError();
    library.setQuiet(0);
  }
  library.setStream(stream);
  library.setAllocator(allocator);
}

void Library::Scope::check() const {
  if (const char *error = library.takeError())
    throw Error(error);
}
