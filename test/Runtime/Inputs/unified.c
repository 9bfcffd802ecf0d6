//===- unified.c - Calls on an OpenCL program's own queues and memory -----===//

#include "library.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

enum { kThreads = 4, kCalls = 50, kSide = 64, kCount = kSide * kSide };
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
/// Each thread writes every fourth element of it.
static float woven[kThreads * kCount];

#define EXTENSION(name)                                                        \
  ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

static void expect(int holds, const char *what) {
  const char *error = laneflowTakeError();
  if (!holds || error) {
    printf("wrong: %s %s\n", what, error ? error : "");
    exit(1);
  }
}

static cl_command_queue makeQueue(cl_command_queue_properties properties) {
  return clCreateCommandQueueWithProperties(
      context, device,
      (cl_queue_properties[]){CL_QUEUE_PROPERTIES, properties, 0}, NULL);
}

static void *work(void *argument) {
  intptr_t number = (intptr_t)argument;
  cl_command_queue queue = makeQueue(0);
  float *x = EXTENSION(clDeviceMemAllocINTEL)(context, device, NULL,
                                              sizeof(float[kCount]), 0, NULL);
  float values[kCount];
  for (int i = 0; i < kCount; ++i)
    values[i] = (float)(number + i % 7);
  laneflowSetStream(queue);
  laneflowSetAllocator(laneflowGetPool());
  LaneflowMemRef2DF32 in = {x, x, 0, {kSide, kSide}, {kSide, 1}}, out;

  for (int call = 0; call < kCalls; ++call) {
    // From the second call on, the queue waits for an event that is set only
    // later, so a call that waited would never return.
    cl_event gate = clCreateUserEvent(context, NULL);
    EXTENSION(clEnqueueMemcpyINTEL)
    (queue, CL_FALSE, x, values, sizeof(values), call > 0, call ? &gate : NULL,
     NULL);
    _mlir_ciface_centre(&out, &in);
    expect(out.aligned != NULL, "the call");
    clSetUserEventStatus(gate, CL_COMPLETE);
    float got[kCount], sums[kSide] = {0};
    EXTENSION(clEnqueueMemcpyINTEL)
    (queue, CL_TRUE, got, out.aligned, sizeof(got), 0, NULL, NULL);
    mgpuMemFree(out.allocated, NULL);
    for (int i = 0; i < kCount; ++i)
      sums[i / kSide] += values[i];
    for (int i = 0; i < kCount; ++i)
      expect(got[i] == 2 * values[i] - sums[i % kSide], "a value");
  }

  laneflowSetStream(NULL);
  for (int call = 0; call < kCalls; ++call)
    _mlir_ciface_count(
        &(LaneflowMemRef1DF32){woven, woven, number, {kCount}, {kThreads}});
  expect(1, "counting");
  return NULL;
}

int main(void) {
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  pthread_t threads[kThreads];
  for (intptr_t i = 0; i < kThreads; ++i)
    pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < kThreads; ++i)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < kThreads * kCount; ++i)
    expect(woven[i] == kCalls, "a count");

  laneflowSetStream(makeQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
  _mlir_ciface_count(&(LaneflowMemRef1DF32){woven, woven, 0, {kCount}, {1}});
  puts(laneflowTakeError());
}
