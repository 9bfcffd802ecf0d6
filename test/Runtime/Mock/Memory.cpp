//===- Memory.cpp - Device memory and tensor maps -------------------------===//

#include "Mock.h"
#include <algorithm>
#include <cstring>
#include <list>
#include <sys/mman.h>

using namespace mock;

using Allocations = std::map<const char *, Allocation>;

struct mock::Pool {
  int device;
  uint64_t threshold = 0;
  std::vector<Allocations::node_type> idle;
};

static Allocations allocations;
static std::list<Pool> pools;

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

bool mock::isAccessible(const void *address) {
  Allocation *allocation = find(address).first;
  return allocation &&
         (allocation->context ? allocation->context == getCurrent()
                              : allocation->device == getCurrent()->device);
}

void mock::freeAllocation(const void *address) {
  auto node = allocations.extract(static_cast<const char *>(address));
  if (Pool *pool = node.mapped().pool)
    pool->idle.push_back(std::move(node));
}

void mock::shrinkPools() {
  for (Pool &pool : pools)
    if (pool.threshold == 0)
      pool.idle.clear();
}

/// The address stays reserved for good, so a stale one is never valid again.
static Allocation &allocate(void **address, size_t bytes, Context *context) {
  count("fresh memory");
  *address =
      mmap(nullptr, bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return allocations[static_cast<char *>(*address)] = {
             context, getCurrent()->device, std::vector<char>(bytes, -1)};
}

template <typename T>
static Result fill(void *to, T value, size_t count, Stream *stream) {
  return enqueue(stream, [=] {
    char *target = find(to).first ? resolve(to, count * sizeof(T)) : nullptr;
    if (target)
      std::fill_n(reinterpret_cast<T *>(target), count, value);
    return target ? kSuccess : kInvalidValue;
  });
}

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" {
/// Those in use, and those that pools keep.
size_t mockCountAllocations() { return allocations.size(); }
size_t mockCountIdle() {
  size_t sum = 0;
  for (const Pool &pool : pools)
    sum += pool.idle.size();
  return sum;
}
/// The contents at a device address.
void *mockResolve(void *address) {
  std::lock_guard lock(getMutex());
  return find(address).first ? resolve(address, 1) : nullptr;
}

Result cuMemAlloc_v2(void **address, size_t bytes) {
  MOCK_BEGIN(__func__);
  if (Result result = bytes == 0 ? kInvalidValue : refuseInCapture())
    return result;
  allocate(address, bytes, getCurrent());
  return kSuccess;
}

Result cuMemAllocManaged(void **address, size_t bytes, unsigned) {
  MOCK_BEGIN(__func__);
  allocate(address, bytes, getCurrent()).isManaged = true;
  return kSuccess;
}

Result cuMemFree_v2(const char *address) {
  MOCK_BEGIN(__func__);
  if (Result result =
          allocations.count(address) ? refuseInCapture() : kInvalidValue)
    return result;
  freeAllocation(address);
  return kSuccess;
}

/// Pinned memory of a device, which is not exported.
Result cuMemPoolCreate(Pool **pool, const PoolProperties *properties) {
  MOCK_BEGIN(__func__);
  if (properties->allocationType != 1 || properties->handleTypes != 0 ||
      properties->locationType != 1 ||
      properties->reserved != decltype(properties->reserved){})
    return kInvalidValue;
  *pool = &pools.emplace_back(Pool{properties->device});
  return kSuccess;
}

/// The attribute is RELEASE_THRESHOLD.
Result cuMemPoolSetAttribute(Pool *pool, int attribute, const uint64_t *value) {
  MOCK_BEGIN(__func__, false);
  pool->threshold = *value;
  return attribute == 4 ? kSuccess : kInvalidValue;
}

Result cuMemPoolTrimTo(Pool *pool, size_t) {
  MOCK_BEGIN(__func__, false);
  pool->idle.clear();
  return kSuccess;
}

Result cuMemPoolDestroy(Pool *pool) {
  MOCK_BEGIN(__func__, false);
  pool->idle.clear();
  for (auto &[address, allocation] : allocations)
    if (allocation.pool == pool)
      allocation.pool = nullptr;
  return kSuccess;
}

Result cuMemAllocFromPoolAsync(void **address, size_t bytes, Pool *pool,
                               Stream *stream) {
  MOCK_BEGIN(__func__);
  if (pool->device != getCurrent()->device)
    return kInvalidValue;
  if (Result result = enqueue(stream, [] { return kSuccess; }))
    return result;
  if (getOwn(stream) && stream->capture) {
    allocate(address, bytes, nullptr);
    stream->capture->memory.push_back(*address);
    return kSuccess;
  }
  auto fit =
      std::find_if(pool->idle.begin(), pool->idle.end(), [&](auto &each) {
        return each.mapped().bytes.size() == bytes;
      });
  if (fit == pool->idle.end()) {
    allocate(address, bytes, nullptr).pool = pool;
    return kSuccess;
  }
  *address = const_cast<char *>(fit->key());
  allocations.insert(std::move(*fit));
  pool->idle.erase(fit);
  return kSuccess;
}

/// A graph may free only its own memory, which it keeps for its next launch.
Result cuMemFreeAsync(char *address, Stream *stream) {
  MOCK_BEGIN(__func__);
  if (getOwn(stream) && stream->capture) {
    const std::vector<void *> &own = stream->capture->memory;
    return std::count(own.begin(), own.end(), address) ? kSuccess
                                                       : kInvalidValue;
  }
  return enqueue(stream, [=] {
    if (!allocations.count(address))
      return kInvalidValue;
    freeAllocation(address);
    return kSuccess;
  });
}

Result cuMemcpyAsync(void *to, void *from, size_t bytes, Stream *stream) {
  MOCK_BEGIN(__func__);
  return enqueue(stream, [=] {
    char *target = resolve(to, bytes), *source = resolve(from, bytes);
    if (!target || !source)
      return kInvalidValue;
    std::memmove(target, source, bytes);
    tick();
    return kSuccess;
  });
}

Result cuMemsetD16Async(void *to, uint16_t value, size_t count,
                        Stream *stream) {
  MOCK_BEGIN(__func__);
  return fill(to, value, count, stream);
}

Result cuMemsetD32Async(void *to, uint32_t value, size_t count,
                        Stream *stream) {
  MOCK_BEGIN(__func__);
  return fill(to, value, count, stream);
}

/// The attributes are CONTEXT, MEMORY_TYPE, IS_MANAGED and DEVICE_ORDINAL.
Result cuPointerGetAttributes(unsigned count, const int *attributes,
                              void **data, const void *address) {
  MOCK_BEGIN(__func__, false);
  Allocation *allocation = find(address).first;
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == 1)
      *static_cast<Context **>(data[i]) =
          allocation ? allocation->context : nullptr;
    else if (attributes[i] == 2)
      *static_cast<unsigned *>(data[i]) = allocation ? 2 : 0;
    else if (attributes[i] == 8)
      *static_cast<bool *>(data[i]) = allocation && allocation->isManaged;
    else if (attributes[i] == 9)
      *static_cast<int *>(data[i]) = allocation ? allocation->device : -2;
    else
      return kInvalidValue;
  }
  return kSuccess;
}

/// The attribute is DEVICE_POINTER.
Result cuPointerGetAttribute(const void **data, int attribute,
                             const void *address) {
  MOCK_BEGIN(__func__);
  *data = address;
  return attribute == 3 && isAccessible(address) ? kSuccess : kInvalidValue;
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
