//===- threads.c - Eight threads on one library ---------------------------===//

#include "library.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned);
int cuCtxCreate_v2(void **, unsigned, int);
int cuCtxSetCurrent(void *);
int cuStreamCreate(void **, unsigned);
int cuMemAlloc_v2(float **, size_t);
size_t mockCountAllocations(void);
size_t mockCount(const char *);

enum { kThreads = 8, kCalls = 10000, kCount = 4096 };
static void *contexts[2];
static pthread_barrier_t start;

static void expect(int holds, const char *what) {
  if (!holds) {
    printf("wrong: %s\n", what);
    exit(1);
  }
}

/// The threads share two contexts, and half of them have a stream.
static void *work(void *argument) {
  intptr_t number = (intptr_t)argument;
  void *stream = NULL;
  float *there = NULL, *here = calloc(8 * kCount, sizeof(float));
  cuCtxSetCurrent(contexts[number % 2]);
  cuMemAlloc_v2(&there, 9 * kCount * sizeof(float));
  if (number >= kThreads / 2)
    cuStreamCreate(&stream, 1);
  laneflowSetStream(stream);
  laneflowSetAllocator(laneflowGetPool());
  laneflowSetQuiet(1);
  pthread_barrier_wait(&start);

  for (int call = 0; call < kCalls; ++call) {
    float *x = call % 50 == 0 ? here : there;
    // Each thread's mistakes must be its own errors.
    int isWrong = call % 97 == number;
    if (call % 10 == 5 && !isWrong) {
      float *y = there + 8 * kCount;
      _mlir_ciface_sums(&(LaneflowMemRef2DF32){x, x, 0, {kCount, 8}, {8, 1}},
                        &(LaneflowMemRef1DF32){y, y, 0, {kCount}, {1}});
      expect(!laneflowTakeError(), "sums");
      continue;
    }
    LaneflowMemRef2DF32 result;
    _mlir_ciface_model(
        &result, &(LaneflowMemRef2DF32){x, x, 0, {64 - isWrong, 64}, {64, 1}});
    expect(!laneflowTakeError() == !isWrong, "the error");
    mgpuMemFree(result.allocated, NULL);
    if (call % 2500 == 2499)
      laneflowTrimPool();
  }
  free(here);
  return NULL;
}

int main(void) {
  cuInit(0);
  for (int i = 0; i < 2; ++i)
    cuCtxCreate_v2(&contexts[i], 0, i);
  pthread_barrier_init(&start, NULL, kThreads);
  pthread_t threads[kThreads];
  for (intptr_t i = 0; i < kThreads; ++i)
    pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < kThreads; ++i)
    pthread_join(threads[i], NULL);
  printf("%zu loads, %zu allocations\n", mockCount("cuModuleLoad"),
         mockCountAllocations());
}
