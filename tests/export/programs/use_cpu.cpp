#include <cstdio>
#include <numeric>
#include <vector>

#include "scale_cpu.h"

static void show(const char* name, int offset, bool in_place, int n) {
  std::vector<float> x(200), y(200);
  std::iota(x.begin(), x.end(), 0);
  float* out = in_place ? x.data() : y.data();
  const int outcome = scale_cpu(x.data() + offset, out, 2, n);
  const char* path = outcome == TILEWRIGHT_TUNED      ? "tuned"
                     : outcome == TILEWRIGHT_GENERAL  ? "general"
                     : outcome == TILEWRIGHT_BAD_SIZE ? "bad size"
                                                      : "unknown";
  std::printf("%s: %s, %g\n", name, path, out[7]);
}

int main() {
  show("configured", 0, false, 100);
  show("other size", 0, false, 101);
  show("misaligned", 1, false, 100);
  show("in place", 0, true, 100);
  show("empty", 0, false, 0);
  show("negative", 0, false, -1);
}
