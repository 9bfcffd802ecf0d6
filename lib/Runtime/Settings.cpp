//===- Settings.cpp - A thread's error, stream and allocator --------------===//

#include "Settings.h"
#include "laneflow/Runtime/Device.h"
#include "laneflow/Runtime/Runtime.h"
#include <atomic>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <utility>

using namespace mlir::laneflow;
using namespace mlir::laneflow::runtime;

static std::atomic<bool> printsErrors = true;

static Settings *getOwnSettings() {
  static thread_local Settings own;
  return &own;
}

Settings *laneflowGetSettings() { return getOwnSettings(); }

Settings &runtime::getSettings() {
  static auto *get = [] {
    void *first = dlsym(dlopen(nullptr, RTLD_LAZY), "laneflowGetSettings");
    Dl_info theirs{}, ours{};
    if (!first || !dladdr(first, &theirs) || !dladdr(&printsErrors, &ours) ||
        theirs.dli_fbase == ours.dli_fbase)
      return getOwnSettings;
    // That library must stay for as long as this one.
    dlopen(theirs.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<Settings *(*)()>(first);
  }();
  return *get();
}

void runtime::stopPrintingErrors() { printsErrors = false; }

void runtime::fail(const std::string &message) {
  Settings &settings = getSettings();
  if (settings.error)
    return;
  settings.error = strdup(message.c_str());
  if (printsErrors && !settings.isQuiet)
    std::fprintf(stderr, "laneflow: error: %s\n", message.c_str());
}

bool runtime::hasFailed() { return getSettings().error; }
void *runtime::getStream() { return getSettings().stream; }

void laneflowFail(const char *message) { fail(message); }
int32_t laneflowHasFailed() { return hasFailed(); }
void laneflowSetQuiet(int32_t isQuiet) { getSettings().isQuiet = isQuiet; }

void *laneflowSetStream(void *stream) {
  return std::exchange(getSettings().stream, stream);
}

const LaneflowAllocator *
laneflowSetAllocator(const LaneflowAllocator *allocator) {
  return std::exchange(getSettings().allocator, allocator);
}
