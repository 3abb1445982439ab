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

static inline double tw_min(double a, double b) { return b < a ? b : a; }
static inline double tw_max(double a, double b) { return b > a ? b : a; }

// How many times larger one scalar is than the other.
static inline double tw_ratio(double a, double b) {
  a = tw_max(a, -a) + 1, b = tw_max(b, -b) + 1;
  return tw_max(a, b) / tw_min(a, b);
}

// Of the versions that may run, the first that was tuned nearest to the call. -1 is none.
typedef struct {
  int version;
  double distance;
} tw_choice;

static inline void tw_offer(tw_choice* chosen, int version, double distance) {
  if (chosen->version < 0 || distance < chosen->distance) chosen->version = version, chosen->distance = distance;
}
