//===- Memory.cpp - Device memory and tensor maps -------------------------===//

#include "Mock.h"
#include <cstring>
#include <sys/mman.h>

using namespace mock;

static std::map<const char *, Allocation> allocations;

std::pair<Allocation *, size_t> mock::find(const void *address) {
  const auto *byte = static_cast<const char *>(address);
  auto next = allocations.upper_bound(byte);
  if (next == allocations.begin())
    return {};
  auto &[first, allocation] = *std::prev(next);
  if (size_t(byte - first) >= allocation.bytes.size())
    return {};
  return {&allocation, byte - first};
}

/// Where the bytes really are; null if they run past their allocation.
static char *resolve(void *address, size_t bytes) {
  auto [allocation, offset] = find(address);
  if (!allocation)
    return static_cast<char *>(address);
  return offset + bytes <= allocation->bytes.size() ? &allocation->bytes[offset]
                                                    : nullptr;
}

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" {
size_t mockCountAllocations() { return allocations.size(); }
/// The contents at a device address.
void *mockResolve(void *address) {
  return find(address).first ? resolve(address, 1) : nullptr;
}

/// The address stays reserved for good, so a stale one is never valid again.
Result cuMemAlloc_v2(void **address, size_t bytes) {
  MOCK_BEGIN(__func__);
  if (bytes == 0)
    return kInvalidValue;
  *address =
      mmap(nullptr, bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  allocations[static_cast<char *>(*address)] = {getCurrent(),
                                                std::vector<char>(bytes, -1)};
  return kSuccess;
}

Result cuMemFree_v2(const char *address) {
  MOCK_BEGIN(__func__);
  return allocations.erase(address) ? kSuccess : kInvalidValue;
}

Result cuMemcpy(void *to, void *from, size_t bytes) {
  MOCK_BEGIN(__func__);
  char *target = resolve(to, bytes), *source = resolve(from, bytes);
  if (!target || !source)
    return kInvalidValue;
  std::memmove(target, source, bytes);
  tick();
  return kSuccess;
}

/// The attributes are CONTEXT, MEMORY_TYPE and DEVICE_ORDINAL.
Result cuPointerGetAttributes(unsigned count, const int *attributes,
                              void **data, const void *address) {
  if (!isInitialized())
    return kNotInitialized;
  Allocation *allocation = find(address).first;
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == 1)
      *static_cast<Context **>(data[i]) =
          allocation ? allocation->context : nullptr;
    else if (attributes[i] == 2)
      *static_cast<unsigned *>(data[i]) = allocation ? 2 : 0;
    else if (attributes[i] == 9)
      *static_cast<int *>(data[i]) =
          allocation ? allocation->context->device : -2;
    else
      return kInvalidValue;
  }
  return kSuccess;
}

/// The attribute is DEVICE_POINTER.
Result cuPointerGetAttribute(const void **data, int attribute,
                             const void *address) {
  MOCK_BEGIN(__func__);
  Allocation *allocation = find(address).first;
  *data = address;
  return attribute == 3 && allocation && allocation->context == getCurrent()
             ? kSuccess
             : kInvalidValue;
}

Result cuTensorMapEncodeTiled(void *map, unsigned dataType, uint32_t rank,
                              char *base, const uint64_t *sizes,
                              const uint64_t *strides, const uint32_t *box,
                              const uint32_t *steps, unsigned interleave,
                              unsigned swizzle, unsigned l2Promotion,
                              unsigned fill) {
  MOCK_BEGIN(__func__);
  // UINT8, UINT16, UINT32, INT32, UINT64, INT64, FLOAT16, FLOAT32, FLOAT64 and
  // BFLOAT16.
  constexpr std::array<uint32_t, 10> kBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  if (uintptr_t(map) % 64 != 0 || dataType >= kBytes.size() || rank < 1 ||
      rank > 5 || uintptr_t(base) % 16 != 0 || interleave != 0 || swizzle > 3 ||
      l2Promotion > 3 || fill > 1)
    return kInvalidValue;
  for (uint32_t dim = 0; dim < rank; ++dim)
    if (sizes[dim] - 1 >= uint64_t(1) << 32 || box[dim] - 1 >= 256 ||
        steps[dim] - 1 >= 8 ||
        (dim > 0 &&
         (strides[dim - 1] % 16 != 0 || strides[dim - 1] >> 40 != 0)))
      return kInvalidValue;
  uint32_t row = box[0] * kBytes[dataType];
  if (row % 16 != 0 || (swizzle != 0 && row > 16U << swizzle))
    return kInvalidValue;
  TensorMap encoded{TensorMap::kMagic, base};
  std::memcpy(map, &encoded, sizeof(encoded));
  return kSuccess;
}
}
// NOLINTEND(readability-identifier-naming)
