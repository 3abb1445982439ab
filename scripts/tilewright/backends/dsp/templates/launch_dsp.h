// What a launcher in C needs to work out a call's launch and check it against the fast path.
// Arithmetic that would overflow or divide by zero clears `*ok`, and never traps.
#include <stdbool.h>
#include <stdint.h>

#include "launch_numbers.h"

static inline long long tw_invalid(bool* ok) { return *ok = false; }
static inline bool tw_fits(double x) { return x > -0x1.fffp62 && x < 0x1.fffp62; }

static inline long long tw_whole(bool* ok, double x) {
  return tw_fits(x) && (double)(long long)x == x ? (long long)x : tw_invalid(ok);
}

// `op` is the operator's last character, and so 'n' for `min`.
static inline long long tw_count(bool* ok, long long a, char op, long long b) {
  switch (op) {
    case '+': return tw_fits((double)a + b) ? a + b : tw_invalid(ok);
    case '-': return tw_fits((double)a - b) ? a - b : tw_invalid(ok);
    case '*': return tw_fits((double)a * b) ? a * b : tw_invalid(ok);
    case '/': return b && tw_fits(a) ? a / b : tw_invalid(ok);
    case '%': return b && tw_fits(a) ? a % b : tw_invalid(ok);
    case '<': return b >= 0 && b < 63 ? tw_count(ok, a, '*', 1LL << b) : tw_invalid(ok);
    case '>': return b >= 0 && b < 64 ? a >> b : tw_invalid(ok);
    case 'n': return a < b ? a : b;
    case 'x': return a < b ? b : a;
    case '&': return a & b;
    case '|': return a | b;
    default: return a ^ b;
  }
}

static inline long long tw_times(bool* ok, long long bytes, long long length) {
  return length >= 0 ? tw_count(ok, bytes, '*', length) : tw_invalid(ok);
}

// `counts` are the grid or the threads, the block, and bytes of dynamic shared memory.
static inline bool tw_launch(unsigned launch[7], const long long counts[7], bool counts_threads) {
  for (int i = 6; i >= 0; i--) {
    long long count = counts[i];
    if (i >= 3 && i < 6 && (count < 1 || count > 1024)) return false;
    if (i < 3 && counts_threads && count > 0) count = (count - 1) / counts[i + 3] + 1;
    if (count < 0 || count > 0x7fffffff) return false;
    launch[i] = (unsigned)count;
  }
  return launch[3] * launch[4] * launch[5] <= 1024;
}

typedef struct {
  const void* data;
  long long bytes;
  long long before;  // those of its bytes that lie before `data`
  bool written;
} tw_array;

static inline uintptr_t tw_start(tw_array array) { return array.data ? (uintptr_t)array.data - array.before : 0; }

static inline bool tw_valid(const tw_array* arrays, int count) {
  for (int i = 0; i < count; i++)
    if (arrays[i].before > arrays[i].bytes) return false;
  return true;
}

// Whether that array is there, and its shape has this many bytes.
static inline bool tw_holds(const tw_array* arrays, int number, long long bytes) {
  return arrays[number].data && arrays[number].bytes >= bytes;
}

// Whether no written array overlaps another array.
static inline bool tw_apart(const tw_array* arrays, int count) {
  for (int i = 0; i < count; i++)
    for (int j = 0; j < count; j++) {
      const uintptr_t a = tw_start(arrays[i]), b = tw_start(arrays[j]);
      if (i != j && arrays[i].written && a < b + arrays[j].bytes && b < a + arrays[i].bytes) return false;
    }
  return true;
}
