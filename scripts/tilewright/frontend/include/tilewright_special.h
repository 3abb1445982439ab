// CUDA's maths that the IR lacks, to a few ULP. A GPU keeps those in `GPU_FUNCTIONS`.

// The y >= 0 whose erf is x and whose erfc is q. Only the lesser of those two must be exact.
// Halley's method refines a series, or formula 26.2.23 of Abramowitz and Stegun.
__device__ inline double __tw_inverse(double x, double q) {
    double t = sqrt(2 * (M_LN2 - log(q)));
    t -= (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    double y = q < 0.5 ? t * M_SQRT1_2 : x * (0.886227 + x * x * (0.232 + x * x * 0.15));
    for (int trip = 0; trip < 2; trip++) {
        double step = (q < 0.5 ? q - erfc(y) : erf(y) - x) / (M_2_SQRTPI * exp(-y * y));
        y -= step / (1 + y * step);
    }
    return q == 0 ? __builtin_inf() : y;
}
__device__ inline double __tw_erfcinv(double q) {
    return copysign(__tw_inverse(fabs(1 - q), q > 1 ? 2 - q : q), 1 - q);
}
__device__ inline double __tw_erfcx(double x) {
    double square = __dmul_rn(x, x), r = 0.5 / square, series = 1;
    if (x < -27) return __builtin_inf();
    if (x < 25) return exp(square) * erfc(x) * (1 + fma(x, x, -square));
    for (int odd = 15; odd > 0; odd -= 2) series = 1 - odd * r * series;
    return series * (M_2_SQRTPI / 2) / x;
}

#define TW_DERIVED_MATH(T, f) \
    __device__ inline T sinpi##f(T x) { \
        T turns = rint(x), sine = sin(T(M_PI) * (x - turns)); \
        if (sine == 0) return copysign(T(0), x); \
        return turns == 2 * rint(turns / 2) ? sine : -sine; \
    } \
    __device__ inline T cospi##f(T x) { return sinpi##f(T(0.5) - fabs(x - 2 * rint(x / 2))); } \
    __device__ inline T normcdf##f(T x) { return erfc(x * T(-M_SQRT1_2)) / 2; } \
    __device__ inline T rcbrt##f(T x) { return 1 / cbrt(x); } \
    __device__ T ldexp##f(T, int), scalbn##f(T, int), logb##f(T); \
    __device__ inline int ilogb##f(T x) { \
        return isinf(x) ? 0x7fffffff : x == 0 || x != x ? -0x7fffffff - 1 : int(logb##f(x)); \
    } \
    __device__ inline T nan##f(const char*) { return __builtin_nanf(""); } \
    __device__ inline void sincospi##f(T x, T* sine, T* cosine) { \
        *sine = sinpi##f(x), *cosine = cospi##f(x); \
    } \
    __device__ inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); } \
    __device__ inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); } \
    __device__ inline T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); } \
    __device__ inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); } \
    __device__ inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); } \
    __device__ inline T erfinv##f(T x) { return copysign(__tw_inverse(fabs(x), 1.0 - fabs(x)), 1.0 * x); } \
    __device__ inline T erfcinv##f(T q) { return __tw_erfcinv(q); } \
    __device__ inline T normcdfinv##f(T p) { return __tw_erfcinv(2.0 * p) * -M_SQRT2 + 0.0; } \
    __device__ inline T erfcx##f(T x) { return __tw_erfcx(x); } \
    __device__ inline T modf##f(T x, T* whole) { \
        *whole = trunc(x); \
        return copysign(isinf(x) ? 0 : x - trunc(x), x); \
    }
TW_DERIVED_MATH(float, f) TW_DERIVED_MATH(double, )
#define TW_FLOAT_OVERLOAD(name) __device__ inline float name(float x) { return name##f(x); }
TW_FLOAT_OVERLOAD(sinpi) TW_FLOAT_OVERLOAD(cospi) TW_FLOAT_OVERLOAD(normcdf) TW_FLOAT_OVERLOAD(rcbrt)
TW_FLOAT_OVERLOAD(erfinv) TW_FLOAT_OVERLOAD(erfcinv) TW_FLOAT_OVERLOAD(normcdfinv)
TW_FLOAT_OVERLOAD(erfcx) TW_FLOAT_OVERLOAD(logb)
__device__ inline int ilogb(float x) { return ilogbf(x); }
__device__ inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
__device__ inline double frexp(double x, int* power) {
    bool is_special = x == 0 || !isfinite(x), is_tiny = fabs(x) < DBL_MIN;
    long long bits = __double_as_longlong(is_tiny ? x * 0x1p54 : x);
    *power = is_special ? 0 : int(bits >> 52 & 2047) - (is_tiny ? 1076 : 1022);
    return is_special ? x : __longlong_as_double((bits & ~(2047LL << 52)) | 1022LL << 52);
}
__device__ inline float frexpf(float x, int* power) { return frexp(double(x), power); }
__device__ inline float frexp(float x, int* power) { return frexpf(x, power); }
__device__ float ldexp(float, int), scalbn(float, int);
__device__ inline float modf(float x, float* whole) { return modff(x, whole); }
__device__ inline int __isnanf(float x) { return isnan(x); }
__device__ inline int __isinff(float x) { return isinf(x); }
__device__ inline int __finitef(float x) { return isfinite(x); }
__device__ inline int __signbitf(float x) { return signbit(x); }
__device__ inline float __tanhf(float x) { return tanhf(x); }
