#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

#include "k2_b_x_cpu.h"

int main(void) {
  int in[] = {0, 1, 2}, out[3];
  if (k2_b_x_cpu(in, out, 1, 3, 10, 100, 1000, 10000) != TILEWRIGHT_TUNED) return 1;
  printf("%d %d %d\n", out[0], out[1], out[2]);
  return k2_b_x_cpu(in, out, 0, 3, 0, -1, -9223372036854775807 - 1, 0) != TILEWRIGHT_TUNED;
}
