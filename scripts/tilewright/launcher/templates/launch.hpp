// What a launcher needs to work out a call's launch and check it against the fast path.
#pragma once

#include <initializer_list>

#include "launch_numbers.h"

namespace tw {

const char* processor_model();

namespace {

// A 64-bit integer that remembers an overflow or a division by zero, and never traps.
struct Count {
  long long value = 0;
  bool valid = false;

  Count() = default;
  template <class Number>
  Count(Number number) {
    if constexpr (Number(0.5) == 0.5) {
      valid = number >= -0x1p63 && number < 0x1p63 && Number((long long)number) == number;
    } else {
      valid = number <= Number(0) || (long long)number > 0;
    }
    if (valid) value = (long long)number;
  }

  bool within(long long low, long long high) const { return valid && low <= value && value <= high; }
};

constexpr long long MOST = 0x7fffffffffffffff;

inline Count exact(Count a, Count b, __int128 result) {
  return a.valid && b.valid && result == (long long)result ? Count((long long)result) : Count();
}
inline Count operator+(Count a, Count b) { return exact(a, b, __int128(a.value) + b.value); }
inline Count operator-(Count a, Count b) { return exact(a, b, __int128(a.value) - b.value); }
inline Count operator*(Count a, Count b) { return exact(a, b, __int128(a.value) * b.value); }
inline Count operator&(Count a, Count b) { return exact(a, b, a.value & b.value); }
inline Count operator|(Count a, Count b) { return exact(a, b, a.value | b.value); }
inline Count operator^(Count a, Count b) { return exact(a, b, a.value ^ b.value); }
inline Count operator/(Count a, Count b) {
  return b.value ? exact(a, b, __int128(a.value) / b.value) : Count();
}
inline Count operator%(Count a, Count b) {
  return b.value ? exact(a, b, __int128(a.value) % b.value) : Count();
}
inline Count operator<<(Count a, Count b) {
  return b.within(0, 63) ? exact(a, b, a.value * (__int128(1) << b.value)) : Count();
}
inline Count operator>>(Count a, Count b) {
  return b.within(0, 63) ? exact(a, b, a.value >> b.value) : Count();
}

inline Count min(Count a, Count b) { return exact(a, b, a.value < b.value ? a.value : b.value); }
inline Count max(Count a, Count b) { return exact(a, b, a.value < b.value ? b.value : a.value); }
inline bool at_most(Count a, Count b) { return a.valid && b.valid && a.value <= b.value; }

inline double real(Count count) { return count.valid ? count.value : __builtin_nan(""); }

// Invalid if any factor is negative.
template <class... Factors>
Count product(Factors... factors) {
  return (Count(factors).within(0, MOST) && ...) ? (Count(1) * ... * factors) : Count();
}

struct Launch {
  unsigned numbers[7];  // the grid and the block, x first, then bytes of dynamic shared memory
  bool valid;

  bool empty() const { return !numbers[0] || !numbers[1] || !numbers[2]; }
  bool operator==(const Launch& other) const {
    for (int i = 0; i < 7; ++i)
      if (numbers[i] != other.numbers[i]) return false;
    return true;
  }
};

inline Launch of_blocks(const Count (&grid)[3], const Count (&block)[3], Count shared_bytes) {
  Launch launch = {{}, product(block[0], block[1], block[2]).within(1, 1024)};
  int i = 0;
  for (Count count : {grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes}) {
    launch.valid = launch.valid && count.within(0, 0x7fffffff);
    launch.numbers[i++] = unsigned(count.value);
  }
  return launch;
}

// Rounds each axis up to whole blocks.
inline Launch of_threads(const Count (&threads)[3], const Count (&block)[3], Count shared_bytes) {
  Count grid[3];
  for (int axis = 0; axis < 3; ++axis)
    if (threads[axis].within(0, MOST)) grid[axis] = (threads[axis] + block[axis] - 1) / block[axis];
  return of_blocks(grid, block, shared_bytes);
}

using Address = __UINTPTR_TYPE__;
enum Use { READ, WRITTEN };

struct Array {
  const void* data;
  Count bytes;
  Use use;
  Count before = 0;  // those of its bytes that lie before `data`

  Address start() const { return data ? Address(data) - before.value : 0; }
  Address end() const { return start() + bytes.value; }
};

using Arrays = std::initializer_list<Array>;

inline bool valid(Arrays arrays) {
  for (const Array& array : arrays)
    if (!at_most(array.before, array.bytes)) return false;
  return true;
}

// Whether that array is there, and its shape has this many bytes.
inline bool holds(Arrays arrays, int number, long long bytes) {
  return arrays.begin()[number].data && arrays.begin()[number].bytes.value >= bytes;
}

inline bool aligned(Arrays arrays, unsigned bytes) {
  for (const Array& array : arrays)
    if (array.start() % bytes) return false;
  return true;
}

// Whether no written array overlaps another array.
inline bool apart(Arrays arrays) {
  for (const Array& a : arrays)
    for (const Array& b : arrays)
      if (&a != &b && a.use == WRITTEN && a.start() < b.end() && b.start() < a.end()) return false;
  return true;
}

struct Device {
  const char* model;
  const char* architecture;
  const char* only_on = "";  // as " sm_80 sm_86 ", where the kernel tests `__CUDA_ARCH__`

  bool is_right_on(Device present) const {
    char word[40];
    __builtin_snprintf(word, sizeof word, " %s ", present.architecture);
    return !*only_on || __builtin_strstr(only_on, word);
  }
};

constexpr int NO_WINNER = -2;

// The winner of the same model, or else of the same architecture, or else the first that fits.
template <int N>
int pick(const Device (&devices)[N], Device present) {
  for (int i = 0; i < N; ++i)
    if (!__builtin_strcmp(devices[i].model, present.model)) return i;
  for (int i = 0; i < N; ++i)
    if (!__builtin_strcmp(devices[i].architecture, present.architecture)) return i;
  for (int i = 0; i < N; ++i)
    if (devices[i].is_right_on(present)) return i;
  return NO_WINNER;
}

}  // namespace
}  // namespace tw
