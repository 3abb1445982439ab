// What the launchers in C and in C++ both need.
#pragma once

// A `float` argument is not exactly the decimal that was meant, so a size may be nearly whole.
static inline double tw_snapped(double x) {
  const double size = x < 0 ? -x : x;
  if (!(size < 0x1p52)) return x;
  const double whole = (double)(long long)(x < 0 ? x - 0.5 : x + 0.5), most = size * 0x1p-22;
  return x - whole <= most && whole - x <= most ? whole : x;
}

static inline bool tw_same(const void* a, const void* b, unsigned long bytes) {
  for (unsigned long i = 0; i < bytes; i++)
    if (((const unsigned char*)a)[i] != ((const unsigned char*)b)[i]) return false;
  return true;
}
