// CUDA's integer functions.
#pragma once

#define TW_MIN_MAX(Result, X, Y)                          \
    inline Result min(X x, Y y) { return x < y ? x : y; } \
    inline Result max(X x, Y y) { return x > y ? x : y; }
#define TW_FOR_TYPE(T)                             \
    TW_MIN_MAX(T, T, T)                            \
    TW_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    TW_MIN_MAX(unsigned T, T, unsigned T)          \
    TW_MIN_MAX(unsigned T, unsigned T, T)          \
    inline T abs(T x) { return x < 0 ? -x : x; }
TW_FOR_TYPE(int)
TW_FOR_TYPE(long)
TW_FOR_TYPE(long long)
#undef TW_FOR_TYPE
#undef TW_MIN_MAX

inline unsigned umin(unsigned x, unsigned y) { return min(x, y); }
inline unsigned umax(unsigned x, unsigned y) { return max(x, y); }
inline long long llmin(long long x, long long y) { return min(x, y); }
inline long long llmax(long long x, long long y) { return max(x, y); }
inline unsigned long long ullmin(unsigned long long x, unsigned long long y) { return min(x, y); }
inline unsigned long long ullmax(unsigned long long x, unsigned long long y) { return max(x, y); }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return (unsigned __int128)x * y >> 64;
}
inline int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
inline int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned z) { return max(x, y) - min(x, y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return max(x, y) - min(x, y) + z; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
