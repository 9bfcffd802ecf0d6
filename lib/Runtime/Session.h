//===- Session.h - What the runtime holds, and on which device ------------===//

#ifndef LANEFLOW_LIB_RUNTIME_SESSION_H
#define LANEFLOW_LIB_RUNTIME_SESSION_H

#include "Mirrors.h"
#include <list>
#include <optional>
#include <unordered_set>

namespace mlir::laneflow::runtime {

/// A device and all that the runtime holds on it.
struct Session {
  explicit Session(Device &device)
      : device(device), onDevice(device, Mirrors::Side::Device),
        onHost(device, Mirrors::Side::Host),
        constants(device, Mirrors::Side::Device) {}

  bool hasAllocated(char *address) const;
  bool isDeviceMemory(char *address) const {
    return hasAllocated(address) || device.isForeign(address);
  }
  /// Writes back and frees the loans.
  void endLoans();
  void release(char *home, size_t bytes, int64_t use) {
    endLoans();
    onDevice.release(home, bytes, use);
    onHost.release(home, bytes, use);
  }

  Device &device;
  Mirrors onDevice, onHost, constants;
  std::map<char *, size_t> allocations;
  /// An aligned copy of device memory, for one launch.
  struct Loan {
    char *allocation, *first;
    /// Null if the launch only reads it.
    char *original;
    size_t bytes;
  };
  std::vector<Loan> loans;
  /// By their encoding, so that a program which runs again reuses them.
  std::map<std::string, void *> tensorMaps;
};

struct State {
  Session &open(Device &device) {
    return sessions.try_emplace(&device, device).first->second;
  }

  std::map<Device *, Session> sessions;
  /// The only device, unless the runtime uses CUDA's by its own choice.
  Device *fixed = nullptr;
  std::optional<int> cudaOrdinal;

  /// How many calls from outside are under way, the session that they have
  /// settled on, and what they have allocated on either side.
  int depth = 0;
  Session *active = nullptr;
  std::unordered_set<void *> allocated;
  std::list<std::vector<int64_t>> mendedDescriptors;

  bool printsErrors = true, wantsOpenCL = false;
  std::string takenError;
};

State &getState();

/// Where work goes now. Null while an error is pending.
Session *getSession();

/// The session whose device holds this address; null for host memory. It loads
/// no driver.
Session *findHolder(void *address);

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_SESSION_H
