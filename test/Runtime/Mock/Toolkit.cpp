//===- Toolkit.cpp - The mock's numbers, held against cuda.h --------------===//

#include "Mock.h"

#if __has_include(<cuda.h>)
#include <cstddef>
#include <cuda.h>

using namespace mock;

static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(LaunchAttribute, cluster) ==
                  offsetof(CUlaunchAttribute, value));
static_assert(sizeof(LaunchConfig) == sizeof(CUlaunchConfig) &&
              offsetof(LaunchConfig, attributes) ==
                  offsetof(CUlaunchConfig, attrs) &&
              offsetof(LaunchConfig, sharedBytes) ==
                  offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION == 4 &&
              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES == 8);
static_assert(CU_POINTER_ATTRIBUTE_CONTEXT == 1 &&
              CU_POINTER_ATTRIBUTE_MEMORY_TYPE == 2 &&
              CU_POINTER_ATTRIBUTE_DEVICE_POINTER == 3 &&
              CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL == 9 &&
              CU_MEMORYTYPE_DEVICE == 2);
static_assert(CU_TENSOR_MAP_DATA_TYPE_FLOAT16 == 6 &&
              CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 == 9 &&
              CU_TENSOR_MAP_SWIZZLE_128B == 3 && sizeof(CUtensorMap) == 128);
#endif
