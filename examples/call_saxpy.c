// Calls a compiled library from C.
//
//   laneflow compile examples/saxpy.mlir --target sm_90 -o saxpy.so
//   cc examples/call_saxpy.c ./saxpy.so -o saxpy && ./saxpy

#include <stdint.h>
#include <stdio.h>

// MLIR's descriptor of a memref of rank 1.
typedef struct {
  float *allocated, *aligned;
  int64_t offset, size, stride;
} MemRef1D;

void _mlir_ciface_saxpy(float alpha, MemRef1D *x, MemRef1D *y);
const char *laneflowTakeError(void);

enum { kSize = 1 << 20 };
static float x[kSize], y[kSize];

int main(void) {
  for (int i = 0; i < kSize; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }
  _mlir_ciface_saxpy(2, &(MemRef1D){x, x, 0, kSize, 1},
                     &(MemRef1D){y, y, 0, kSize, 1});
  if (laneflowTakeError())
    return 1;
  printf("y[1000] = %g\n", y[1000]);
  return 0;
}
