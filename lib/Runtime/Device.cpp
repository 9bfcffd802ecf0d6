//===- Device.cpp - What a device does unless it knows better -------------===//

#include "laneflow/Runtime/Device.h"
#include <vector>

using namespace mlir::laneflow::runtime;

void Device::encode(const TensorMap &, void *) {
  fail("this device has no tensor maps");
}
void Device::launchClusters(void *, Dim3, Dim3, Dim3, int32_t, void **) {
  fail("this device has no clusters; launch without them");
}
void Device::startTimer() { fail("this device has no clock"); }

void Device::fillInOrder(void *to, uint32_t value, size_t valueBytes,
                         size_t count) {
  auto fill = [&](auto each) {
    copy(to, std::vector(count, each).data(), count * valueBytes);
  };
  valueBytes == 2 ? fill(uint16_t(value)) : fill(value);
}
