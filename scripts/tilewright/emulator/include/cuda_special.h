// CUDA's maths that the C library lacks. It is computed in `long double`, and rounded once.
#pragma once

namespace tw_host {
constexpr long double erf_slope = 1.1283791670955125738961589031215452L;

// Newton's method, on functions that bend one way only.
inline long double small_erfinv(long double x) {
    long double y = x / erf_slope;
    for (int trip = 0; trip < 5; trip++) y -= (__builtin_erfl(y) - x) * __builtin_expl(y * y) / erf_slope;
    return x == 0 ? x : y;
}
inline long double erfcinv(long double q) {
    if (q > 1.5) return -erfcinv(2 - q);
    if (q >= 0.5) return small_erfinv(1 - q);
    long double y = __builtin_sqrtl(-__builtin_logl(q));
    for (int trip = 0; trip < 6 && q != 0; trip++) {
        long double tail = __builtin_erfcl(y);
        y += __builtin_logl(tail / q) * tail * __builtin_expl(y * y) / erf_slope;
    }
    return y;
}
inline long double erfcx(long double x) {
    if (x < 8) return __builtin_expl(x * x) * __builtin_erfcl(x);
    long double fraction = x;
    for (int level = 40; level; level--) fraction = x + level / (2 * fraction);
    return erf_slope / 2 / fraction;
}
inline long double length(long double x, long double y, long double z, long double w) {
    return __builtin_hypotl(__builtin_hypotl(x, y), __builtin_hypotl(z, w));
}
}  // namespace tw_host

#define TW_OF_ONE(T, f)                                                                            \
    inline T erfcinv##f(T q) { return tw_host::erfcinv(q); }                                       \
    inline T erfinv##f(T x) {                                                                      \
        return fabs(x) < 0.5 ? tw_host::small_erfinv(x) : copysign(tw_host::erfcinv(1 - fabs(x)), x); \
    }                                                                                              \
    inline T normcdfinv##f(T p) { return 0 - __builtin_sqrtl(2) * tw_host::erfcinv(2.0L * p); }    \
    inline T erfcx##f(T x) { return tw_host::erfcx(x); }                                           \
    inline int ilogb##f(T x) { return x == 0 || x != x ? -__INT_MAX__ - 1 : __builtin_ilogb(x); }  \
    inline void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
TW_OF_ONE(float, f) TW_OF_ONE(float, ) TW_OF_ONE(double, )
#define TW_OF_SEVERAL(T, f)                                                            \
    inline T rhypot##f(T x, T y) { return 1 / tw_host::length(x, y, 0, 0); }           \
    inline T norm3d##f(T x, T y, T z) { return tw_host::length(x, y, z, 0); }          \
    inline T norm4d##f(T x, T y, T z, T w) { return tw_host::length(x, y, z, w); }     \
    inline T rnorm3d##f(T x, T y, T z) { return 1 / tw_host::length(x, y, z, 0); }     \
    inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / tw_host::length(x, y, z, w); } \
    inline T nan##f(const char*) { return __builtin_nanf(""); }
TW_OF_SEVERAL(float, f) TW_OF_SEVERAL(double, )

inline int __isnanf(float x) { return isnan(x); }
inline int __isinff(float x) { return isinf(x); }
inline int __finitef(float x) { return isfinite(x); }
inline int __signbitf(float x) { return signbit(x); }
inline float __tanhf(float x) { return tanhf(x); }
TW_BETWEEN(float, ull, unsigned long long, __UINT64_MAX__)
TW_BETWEEN(double, ull, unsigned long long, __UINT64_MAX__)
