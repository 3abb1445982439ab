// CUDA's floating-point functions, through the C library. The approximate ones are exact here.
#pragma once

// Floats stay floats. Any other mix of arguments is computed in double, as in <cmath>.
#define TW_UNARY(name)                                                \
    inline float name##f(float x) { return __builtin_##name##f(x); }  \
    inline float name(float x) { return __builtin_##name##f(x); }     \
    template <class X, class = decltype(double(X()))>                 \
    inline double name(X x) { return __builtin_##name(x); }
#define TW_BINARY(name)                                                           \
    inline float name##f(float x, float y) { return __builtin_##name##f(x, y); }  \
    inline float name(float x, float y) { return __builtin_##name##f(x, y); }     \
    template <class X, class Y, class = decltype(double(X()) + double(Y()))>      \
    inline double name(X x, Y y) { return __builtin_##name(x, y); }

TW_UNARY(fabs) TW_UNARY(floor) TW_UNARY(ceil) TW_UNARY(trunc) TW_UNARY(rint) TW_UNARY(round)
TW_UNARY(nearbyint) TW_UNARY(sqrt) TW_UNARY(cbrt) TW_UNARY(logb)
TW_UNARY(exp) TW_UNARY(exp2) TW_UNARY(expm1) TW_UNARY(log) TW_UNARY(log2) TW_UNARY(log10)
TW_UNARY(log1p) TW_UNARY(erf) TW_UNARY(erfc) TW_UNARY(lgamma) TW_UNARY(tgamma)
TW_UNARY(sin) TW_UNARY(cos) TW_UNARY(tan) TW_UNARY(asin) TW_UNARY(acos) TW_UNARY(atan)
TW_UNARY(sinh) TW_UNARY(cosh) TW_UNARY(tanh) TW_UNARY(asinh) TW_UNARY(acosh) TW_UNARY(atanh)
TW_BINARY(fmin) TW_BINARY(fmax) TW_BINARY(fdim) TW_BINARY(copysign) TW_BINARY(pow)
TW_BINARY(atan2) TW_BINARY(hypot) TW_BINARY(fmod) TW_BINARY(remainder) TW_BINARY(nextafter)
#undef TW_UNARY
#undef TW_BINARY

// Those that the C library lacks are computed in double, and rounded once.
#define TW_DERIVED(name, value)                               \
    template <class X, class = decltype(double(X()))>         \
    inline double name(X given) {                             \
        double x = given;                                     \
        return value;                                         \
    }                                                         \
    inline float name(float x) { return name(double(x)); }    \
    inline float name##f(float x) { return name(double(x)); }
TW_DERIVED(rsqrt, 1 / sqrt(x))
TW_DERIVED(rcbrt, 1 / cbrt(x))
TW_DERIVED(exp10, pow(10.0, x))
TW_DERIVED(sinpi, x - rint(x) == 0 ? copysign(0.0, x)
                                   : sin(3.14159265358979323846 * (x - rint(x))) *
                                         (fmod(rint(x), 2.0) ? -1 : 1))
TW_DERIVED(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
TW_DERIVED(normcdf, erfc(-0.70710678118654752440 * x) / 2)
#undef TW_DERIVED

inline float pow(float x, int y) { return __builtin_pow(x, y); }
inline float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
template <class X, class Y, class Z, class = decltype(double(X()) + double(Y()) + double(Z()))>
inline double fma(X x, Y y, Z z) { return __builtin_fma(x, y, z); }

#define TW_FOR_TYPE(T, f)                                                                   \
    inline T ldexp##f(T x, int power) { return __builtin_ldexp(x, power); }                 \
    inline T scalbn##f(T x, int power) { return __builtin_ldexp(x, power); }                \
    inline T frexp##f(T x, int* power) {                                                    \
        int found;                                                                          \
        T fraction = __builtin_frexp(x, &found);                                            \
        return *power = found, fraction;                                                    \
    }                                                                                       \
    inline T modf##f(T x, T* whole) {                                                       \
        return *whole = trunc(x), copysign(__builtin_isinf(x) ? T(0) : x - trunc(x), x);    \
    }                                                                                       \
    inline void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }    \
    inline long lrint##f(T x) { return __builtin_lrint(x); }                                \
    inline long lround##f(T x) { return __builtin_lround(x); }                              \
    inline long long llrint##f(T x) { return __builtin_llrint(x); }                         \
    inline long long llround##f(T x) { return __builtin_llround(x); }
TW_FOR_TYPE(float, f)
TW_FOR_TYPE(float, )
TW_FOR_TYPE(double, )
#undef TW_FOR_TYPE

#define TW_FOR_TYPE(T, letter)                                            \
    inline bool isnan(T x) { return __builtin_isnan(x); }                 \
    inline bool isinf(T x) { return __builtin_isinf(x); }                 \
    inline bool isfinite(T x) { return __builtin_isfinite(x); }           \
    inline bool signbit(T x) { return __builtin_signbit(x); }             \
    inline T abs(T x) { return fabs(x); }                                 \
    inline T min(T x, T y) { return fmin(x, y); }                         \
    inline T max(T x, T y) { return fmax(x, y); }                         \
    inline T __##letter##add_rn(T x, T y) { return x + y; }               \
    inline T __##letter##sub_rn(T x, T y) { return x - y; }               \
    inline T __##letter##mul_rn(T x, T y) { return x * y; }               \
    inline T __##letter##div_rn(T x, T y) { return x / y; }               \
    inline T __##letter##rcp_rn(T x) { return 1 / x; }                    \
    inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
TW_FOR_TYPE(float, f)
TW_FOR_TYPE(double, d)
#undef TW_FOR_TYPE

inline double min(float x, double y) { return fmin(x, y); }
inline double min(double x, float y) { return fmin(x, y); }
inline double max(float x, double y) { return fmax(x, y); }
inline double max(double x, float y) { return fmax(x, y); }

inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }

inline int __float_as_int(float x) { return tw_host::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return tw_host::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return tw_host::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return tw_host::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return tw_host::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return tw_host::bit_cast<double>(x); }

// These conversions saturate. NaN gives 0 between types of 32 bits, and otherwise the top bit alone.
#define TW_CONVERSION(name, From, To, rounded, high)                                      \
    inline To name(From x) {                                                              \
        x = rounded(x);                                                                   \
        if (x != x) return (To)(sizeof(From) + sizeof(To) > 8) << (8 * sizeof(To) - 1);   \
        return x <= From(~high) ? ~high : x >= From(high) ? high : (To)x;                 \
    }
#define TW_BETWEEN(From, name, To, high)                          \
    TW_CONVERSION(__##From##2##name##_rn, From, To, rint, high)   \
    TW_CONVERSION(__##From##2##name##_rz, From, To, trunc, high)  \
    TW_CONVERSION(__##From##2##name##_rd, From, To, floor, high)  \
    TW_CONVERSION(__##From##2##name##_ru, From, To, ceil, high)   \
    inline From __##name##2##From##_rn(To x) { return x; }
#define TW_CONVERSIONS(From)                               \
    TW_BETWEEN(From, int, int, __INT_MAX__)                \
    TW_BETWEEN(From, uint, unsigned, __UINT32_MAX__)       \
    TW_BETWEEN(From, ll, long long, __LONG_LONG_MAX__)
TW_CONVERSIONS(float)
TW_CONVERSIONS(double)
inline float __double2float_rn(double x) { return x; }
