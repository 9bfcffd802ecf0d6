//===- forms.c - Calls through a generated header -------------------------===//

#include "library.h"
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  LaneflowResults_numbers numbers;
  _mlir_ciface_numbers(&numbers, true, -3, (_Float16)1.5F, 1LL << 40, 0.25);
  printf("%d %g %d %g %lld\n", numbers.result0, numbers.result1,
         numbers.result2, (double)numbers.result3, (long long)numbers.result4);
  printf("%d %d\n", _mlir_ciface_is_odd(6), _mlir_ciface_is_odd(7));

  float x[] = {1, 5}, y[] = {3, 4};
  LaneflowMemRef1DF32 first = {x, x, 0, {2}, {1}}, second = {y, y, 0, {2}, {1}};
  LaneflowResults_compare both;
  _mlir_ciface_compare(&both, &first, &second);
  if (laneflowTakeError())
    return 1;
  printf("%d %d %g %g\n", both.result0.aligned[0], both.result0.aligned[1],
         both.result1.aligned[0], both.result1.aligned[1]);
  free(both.result0.allocated);
  free(both.result1.allocated);
}
