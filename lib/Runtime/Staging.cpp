//===- Staging.cpp - Buffers on their way to kernels and to host code -----===//

#include "Session.h"
#include "laneflow/Runtime/Runtime.h"
#include <algorithm>

using namespace mlir::laneflow::runtime;

void laneflowReserveAligned(void *pointer, int64_t begin, int64_t end,
                            int64_t alignment) {
  auto *base = static_cast<char *>(pointer);
  Session *session = getSession();
  if (!session || begin == end)
    return;
  if (session->isDeviceMemory(base)) {
    session->onHost.release(base + begin, end - begin, kLaneflowWrite);
    if (uintptr_t(base) % alignment != 0)
      fail("a buffer in device memory starts at no multiple of " +
           std::to_string(alignment) +
           " bytes, which the kernel needs; pass an aligned copy");
    return;
  }
  // OpenCL takes only pointers into an allocation, so that includes the base.
  begin = std::min<int64_t>(begin, 0);
  session->onDevice.reserve(base + begin, std::max<int64_t>(end, 1) - begin);
  session->onDevice.align(base, alignment);
}

void laneflowReserveConstant(void *pointer, int64_t begin, int64_t end,
                             int64_t alignment) {
  auto *base = static_cast<char *>(pointer);
  Session *session = getSession();
  if (!session || begin == end)
    return;
  begin = std::min<int64_t>(begin, 0);
  session->constants.reserve(base + begin, std::max<int64_t>(end, 1) - begin);
  session->constants.align(base, alignment);
}

void laneflowReserve(void *host, int64_t bytes) {
  laneflowReserveAligned(host, 0, bytes, 1);
}

void *laneflowMap(void *host, int64_t isWritten) {
  Session *session = getSession();
  if (!session || session->isDeviceMemory(static_cast<char *>(host)))
    return host;
  return session->onDevice.map(static_cast<char *>(host), isWritten);
}

void *laneflowMapConstant(void *host) {
  Session *session = getSession();
  return session
             ? session->constants.map(static_cast<char *>(host), kLaneflowRead)
             : host;
}

/// A call that has met no device yet has no device memory to touch.
static Session *findHolderInCall(void *address) {
  const State &state = getState();
  return state.depth > 0 && state.sessions.empty() ? nullptr
                                                   : findHolder(address);
}

void laneflowReserveOnHost(void *first, int64_t bytes, int64_t isWritten) {
  if (bytes == 0)
    return;
  Session *session = findHolderInCall(first);
  if (!session)
    return laneflowRelease(first, bytes,
                           isWritten ? kLaneflowWrite : kLaneflowRead);
  session->onHost.reserve(static_cast<char *>(first), bytes);
  session->onHost.align(static_cast<char *>(first), 1);
}

void *laneflowMapOnHost(void *first, int64_t isWritten) {
  Session *session = findHolderInCall(first);
  return session ? session->onHost.map(static_cast<char *>(first), isWritten)
                 : first;
}

void laneflowRelease(void *host, int64_t bytes, int64_t use) {
  for (auto &[device, session] : getState().sessions)
    session.release(static_cast<char *>(host), bytes, use);
}
