//===- Session.cpp - What the runtime holds, and on which device ----------===//

#include "Session.h"
#include "CudaDevice.h"
#include "laneflow/Runtime/Runtime.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <utility>

using namespace mlir::laneflow;
using namespace mlir::laneflow::runtime;

bool Session::hasAllocated(char *address) const {
  auto next = allocations.upper_bound(address);
  return next != allocations.begin() &&
         address <= std::prev(next)->first + std::prev(next)->second;
}

void Session::endLoans() {
  for (const Loan &loan : std::exchange(loans, {})) {
    if (loan.original && !hasFailed())
      device.copy(loan.original, loan.first, loan.bytes);
    device.release(loan.allocation);
  }
}

/// Never destroyed, because the destructors of modules run later.
State &runtime::getState() {
  static auto *state = new State;
  return *state;
}

Session *runtime::getSession() {
  State &state = getState();
  if (hasFailed())
    return nullptr;
  if (state.active)
    return state.active;
  if (!state.fixed && state.wantsOpenCL)
    state.fixed = openOpenCL().release();
  Device *device = state.fixed || state.wantsOpenCL
                       ? state.fixed
                       : chooseCudaDevice(state.cudaOrdinal);
  Session *session = device ? &state.open(*device) : nullptr;
  state.active = state.depth > 0 ? session : nullptr;
  return session;
}

Session *runtime::findHolder(void *address) {
  State &state = getState();
  for (auto &[device, session] : state.sessions)
    if (session.hasAllocated(static_cast<char *>(address)))
      return &session;
  Device *device = state.fixed;
  if (!device && !state.wantsOpenCL)
    device = findCudaHolder(address);
  else if (device && !device->isForeign(address))
    device = nullptr;
  return device ? &state.open(*device) : nullptr;
}

void runtime::useDevice(Device *device) {
  State &state = getState();
  for (auto &[old, session] : state.sessions) {
    session.release(nullptr, 0, kLaneflowFree);
    session.constants.release(nullptr, 0, kLaneflowFree);
    for (auto [memory, bytes] : session.allocations)
      old->release(memory);
  }
  state.sessions.clear();
  state.fixed = device;
  state.printsErrors = false;
}

void mgpuSetDefaultDevice(int32_t ordinal) {
  laneflowRelease(nullptr, 0, kLaneflowWrite);
  getState().cudaOrdinal = ordinal;
  getState().active = nullptr;
}

char **laneflowGetErrorSlot() {
  static auto **own = new char *();
  return own;
}

static char *&getError() {
  static char **slot = [] {
    auto *first = reinterpret_cast<decltype(laneflowGetErrorSlot) *>(
        dlsym(dlopen(nullptr, RTLD_LAZY), "laneflowGetErrorSlot"));
    return first ? first() : laneflowGetErrorSlot();
  }();
  return *slot;
}

void runtime::fail(const std::string &message) {
  State &state = getState();
  if (hasFailed())
    return;
  getError() = strdup(message.c_str());
  if (state.printsErrors)
    std::fprintf(stderr, "laneflow: error: %s\n", message.c_str());
}

bool runtime::hasFailed() { return getError(); }

void laneflowFail(const char *message) { fail(message); }
int32_t laneflowHasFailed() { return hasFailed(); }

const char *laneflowTakeError() {
  State &state = getState();
  if (!hasFailed())
    return nullptr;
  // The code that failed has returned early, and its buffers may be gone.
  laneflowRelease(nullptr, 0, kLaneflowFree);
  state.takenError = getError();
  std::free(std::exchange(getError(), nullptr));
  return state.takenError.c_str();
}

void Device::encode(const TensorMap &, void *) {
  fail("this device has no tensor maps");
}
void Device::launchClusters(void *, Dim3, Dim3, Dim3, int32_t, void **) {
  fail("this device has no clusters; launch without them");
}
void Device::startTimer() { fail("this device has no clock"); }
