// Read before every CUDA source, in place of the toolkit's headers. A function declared here
// without a body is lowered by name, in intrinsics.py and formulas.py.
#pragma clang system_header
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define TW_FRONT_END
#define __host__ __attribute__((__host__))
#define __device__ __attribute__((__device__))
#define __global__ __attribute__((__global__))
#define __shared__ __attribute__((__shared__))
#define __constant__ __attribute__((__constant__))
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define HUGE_VALF (__builtin_inff())
#define HUGE_VAL (__builtin_inf())
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define CUDART_INF_F INFINITY
#define CUDART_INF HUGE_VAL
#define CUDART_NAN_F NAN
#define CUDART_PI_F 3.141592654f
#define CUDART_PI M_PI

typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

#define TW_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    __device__ name##1 make_##name##1(T); \
    __device__ name##2 make_##name##2(T, T); \
    __device__ name##3 make_##name##3(T, T, T); \
    __device__ name##4 make_##name##4(T, T, T, T);
TW_VECTORS(char, signed char) TW_VECTORS(uchar, unsigned char)
TW_VECTORS(short, short) TW_VECTORS(ushort, unsigned short)
TW_VECTORS(int, int) TW_VECTORS(uint, unsigned)
TW_VECTORS(long, long) TW_VECTORS(ulong, unsigned long)
TW_VECTORS(longlong, long long) TW_VECTORS(ulonglong, unsigned long long)
TW_VECTORS(float, float) TW_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;

// What clang turns <<< >>> into.
typedef struct CUstream_st* cudaStream_t;
int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);

extern "C" __device__ void __syncthreads();
__device__ int __syncthreads_count(int), __syncthreads_and(int), __syncthreads_or(int);
__device__ void __syncwarp(unsigned = ~0u);
__device__ unsigned __activemask(), __ballot_sync(unsigned, int);
__device__ int __any_sync(unsigned, int), __all_sync(unsigned, int);
#define TW_SHUFFLES(T) \
    __device__ T __shfl_sync(unsigned, T, int, int = 32); \
    __device__ T __shfl_xor_sync(unsigned, T, int, int = 32); \
    __device__ T __shfl_up_sync(unsigned, T, unsigned, int = 32); \
    __device__ T __shfl_down_sync(unsigned, T, unsigned, int = 32); \
    __device__ unsigned __match_any_sync(unsigned, T);
TW_SHUFFLES(int) TW_SHUFFLES(long) TW_SHUFFLES(long long) TW_SHUFFLES(float) TW_SHUFFLES(double)
TW_SHUFFLES(unsigned) TW_SHUFFLES(unsigned long) TW_SHUFFLES(unsigned long long)
template <class T> __device__ T __ldg(const T*);
template <class T> __device__ T __ldca(const T*);
template <class T> __device__ T __ldcs(const T*);
template <class T> __device__ T __ldlu(const T*);
#define TW_STORE(name) template <class T> __device__ void name(T*, decltype(T()));
TW_STORE(__stwb) TW_STORE(__stcg) TW_STORE(__stcs) TW_STORE(__stwt)

// Integers and mixed types compute in double, as in <cmath>.
#define TW_MATH1(name) \
    __device__ float name##f(float); \
    __device__ float name(float); \
    __device__ double name(double); \
    template <class A, class = decltype(A() % 1)> __device__ double name(A); \
    namespace std { using ::name; using ::name##f; }
#define TW_MATH2(name) \
    __device__ float name##f(float, float); \
    __device__ float name(float, float); \
    __device__ double name(double, double); \
    template <class A, class B, class = decltype(double(A() * B()))> __device__ double name(A, B); \
    namespace std { using ::name; using ::name##f; }
TW_MATH1(fabs) TW_MATH1(floor) TW_MATH1(ceil) TW_MATH1(trunc) TW_MATH1(rint) TW_MATH1(round)
TW_MATH1(nearbyint) TW_MATH1(sqrt) TW_MATH1(rsqrt) TW_MATH1(cbrt)
TW_MATH1(exp) TW_MATH1(exp2) TW_MATH1(exp10) TW_MATH1(expm1)
TW_MATH1(log) TW_MATH1(log2) TW_MATH1(log10) TW_MATH1(log1p)
TW_MATH1(erf) TW_MATH1(erfc) TW_MATH1(lgamma) TW_MATH1(tgamma)
TW_MATH1(sin) TW_MATH1(cos) TW_MATH1(tan) TW_MATH1(asin) TW_MATH1(acos) TW_MATH1(atan)
TW_MATH1(sinh) TW_MATH1(cosh) TW_MATH1(tanh) TW_MATH1(asinh) TW_MATH1(acosh) TW_MATH1(atanh)
__device__ float pow(float, int);
TW_MATH2(fmin) TW_MATH2(fmax) TW_MATH2(fdim) TW_MATH2(copysign) TW_MATH2(pow) TW_MATH2(atan2)
TW_MATH2(hypot) TW_MATH2(fmod) TW_MATH2(remainder) TW_MATH2(nextafter)

#define TW_FLOAT_FUNCTIONS(T, f) \
    __device__ T fma(T, T, T), abs(T); \
    __device__ bool isnan(T), isinf(T), isfinite(T), signbit(T); \
    __device__ void sincos(T, T*, T*); \
    __device__ long lrint##f(T), lround##f(T); \
    __device__ long long llrint##f(T), llround##f(T);
TW_FLOAT_FUNCTIONS(float, f) TW_FLOAT_FUNCTIONS(double, )
__device__ float fmaf(float, float, float), __fmaf_rn(float, float, float);
__device__ double __fma_rn(double, double, double);
__device__ void sincosf(float, float*, float*), __sincosf(float, float*, float*);
__device__ float __expf(float), __exp10f(float), __logf(float), __log2f(float), __log10f(float);
__device__ float __sinf(float), __cosf(float), __tanf(float), __saturatef(float);
__device__ float __powf(float, float), __fdividef(float, float), fdividef(float, float);
#define TW_ROUNDED(T, p) \
    __device__ T p##add_rn(T, T), p##sub_rn(T, T), p##mul_rn(T, T), p##div_rn(T, T); \
    __device__ T p##rcp_rn(T), p##sqrt_rn(T);
TW_ROUNDED(float, __f) TW_ROUNDED(double, __d)
__device__ float __frsqrt_rn(float);

#define TW_MIN_MAX(R, A, B) __device__ R min(A, B), max(A, B);
#define TW_INTEGER_FUNCTIONS(T) \
    __device__ T abs(T); \
    TW_MIN_MAX(T, T, T) TW_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    TW_MIN_MAX(unsigned T, T, unsigned T) TW_MIN_MAX(unsigned T, unsigned T, T)
TW_INTEGER_FUNCTIONS(int) TW_INTEGER_FUNCTIONS(long) TW_INTEGER_FUNCTIONS(long long)
TW_MIN_MAX(float, float, float) TW_MIN_MAX(double, double, double)
TW_MIN_MAX(double, float, double) TW_MIN_MAX(double, double, float)
__device__ long labs(long);
__device__ int __mul24(int, int), __mulhi(int, int);
__device__ unsigned __umul24(unsigned, unsigned), __umulhi(unsigned, unsigned);
__device__ unsigned umin(unsigned, unsigned), umax(unsigned, unsigned);
__device__ unsigned __sad(int, int, unsigned), __usad(unsigned, unsigned, unsigned);
__device__ long long llabs(long long), __mul64hi(long long, long long);
__device__ long long llmin(long long, long long), llmax(long long, long long);
__device__ unsigned long long __umul64hi(unsigned long long, unsigned long long);
__device__ int __popc(unsigned), __popcll(unsigned long long);
__device__ int __clz(int), __clzll(long long), __ffs(int), __ffsll(long long);

__device__ int __float_as_int(float);
__device__ unsigned __float_as_uint(float);
__device__ float __int_as_float(int), __uint_as_float(unsigned);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);
#define TW_CONVERSIONS(T, name, real) \
    __device__ T __##real##2##name##_rn(real), __##real##2##name##_rz(real); \
    __device__ T __##real##2##name##_rd(real), __##real##2##name##_ru(real); \
    __device__ real __##name##2##real##_rn(T);
TW_CONVERSIONS(int, int, float) TW_CONVERSIONS(unsigned, uint, float)
TW_CONVERSIONS(int, int, double) TW_CONVERSIONS(unsigned, uint, double)
TW_CONVERSIONS(long long, ll, float) TW_CONVERSIONS(long long, ll, double)
__device__ float __double2float_rn(double);

#define TW_ATOMIC(name, T) __device__ T name(T*, T), name##_block(T*, T), name##_system(T*, T);
#define TW_INTEGER_ATOMICS(T) \
    TW_ATOMIC(atomicAdd, T) TW_ATOMIC(atomicExch, T) TW_ATOMIC(atomicMin, T) \
    TW_ATOMIC(atomicMax, T) TW_ATOMIC(atomicAnd, T) TW_ATOMIC(atomicOr, T) TW_ATOMIC(atomicXor, T) \
    __device__ T atomicCAS(T*, T, T), atomicCAS_block(T*, T, T), atomicCAS_system(T*, T, T);
TW_INTEGER_ATOMICS(int) TW_INTEGER_ATOMICS(unsigned) TW_INTEGER_ATOMICS(unsigned long long)
TW_ATOMIC(atomicSub, int) TW_ATOMIC(atomicSub, unsigned)
TW_ATOMIC(atomicInc, unsigned) TW_ATOMIC(atomicDec, unsigned)
TW_ATOMIC(atomicMin, long long) TW_ATOMIC(atomicMax, long long)
TW_ATOMIC(atomicAdd, float) TW_ATOMIC(atomicAdd, double) TW_ATOMIC(atomicExch, float)

__device__ unsigned short atomicCAS(unsigned short*, unsigned short, unsigned short);

// The lanes of the mask need not be neighbours, so each is fetched in turn.
#define TW_REDUCTION(name, T, result) \
    __device__ inline T __reduce_##name##_sync(unsigned mask, T own) { \
        unsigned lanes = __ballot_sync(mask, 1); \
        T a = __shfl_sync(mask, own, __ffs(lanes) - 1); \
        for (lanes &= lanes - 1; lanes; lanes &= lanes - 1) { \
            T b = __shfl_sync(mask, own, __ffs(lanes) - 1); \
            a = result; \
        } \
        return a; \
    }
TW_REDUCTION(add, int, unsigned(a) + b) TW_REDUCTION(add, unsigned, a + b)
TW_REDUCTION(min, int, min(a, b)) TW_REDUCTION(min, unsigned, min(a, b))
TW_REDUCTION(max, int, max(a, b)) TW_REDUCTION(max, unsigned, max(a, b))
TW_REDUCTION(and, unsigned, a & b) TW_REDUCTION(or, unsigned, a | b)
TW_REDUCTION(xor, unsigned, a ^ b)

__device__ inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__device__ inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__device__ inline unsigned __brev(unsigned bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    bits = (bits & 0x00ff00ff) << 8 | (bits >> 8 & 0x00ff00ff);
    return bits << 16 | bits >> 16;
}
__device__ inline unsigned long long __brevll(unsigned long long bits) {
    return (unsigned long long)__brev(bits) << 32 | __brev(bits >> 32);
}
__device__ inline double __tw_scaled(double x, int power) {
    power = max(-3000, min(power, 3000));
    double third = __longlong_as_double((power / 3 + 1023LL) << 52);
    return x * __longlong_as_double((power - power / 3 * 2 + 1023LL) << 52) * third * third;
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
    __device__ inline T ldexp##f(T x, int power) { return __tw_scaled(x, power); } \
    __device__ inline T scalbn##f(T x, int power) { return __tw_scaled(x, power); } \
    __device__ inline T modf##f(T x, T* whole) { \
        *whole = trunc(x); \
        return copysign(isinf(x) ? 0 : x - trunc(x), x); \
    }
TW_DERIVED_MATH(float, f) TW_DERIVED_MATH(double, )
#define TW_FLOAT_OVERLOAD(name) __device__ inline float name(float x) { return name##f(x); }
TW_FLOAT_OVERLOAD(sinpi) TW_FLOAT_OVERLOAD(cospi) TW_FLOAT_OVERLOAD(normcdf) TW_FLOAT_OVERLOAD(rcbrt)
__device__ inline double frexp(double x, int* power) {
    bool is_special = x == 0 || !isfinite(x), is_tiny = fabs(x) < DBL_MIN;
    long long bits = __double_as_longlong(is_tiny ? x * 0x1p54 : x);
    *power = is_special ? 0 : int(bits >> 52 & 2047) - (is_tiny ? 1076 : 1022);
    return is_special ? x : __longlong_as_double((bits & ~(2047LL << 52)) | 1022LL << 52);
}
__device__ inline float frexpf(float x, int* power) { return frexp(double(x), power); }
__device__ inline float frexp(float x, int* power) { return frexpf(x, power); }
__device__ inline float ldexp(float x, int power) { return ldexpf(x, power); }
__device__ inline float modf(float x, float* whole) { return modff(x, whole); }

#include <tilewright_textures.h>
#include <tilewright_traits.h>

namespace std {
using ::abs, ::fma, ::isfinite, ::isinf, ::isnan, ::signbit, ::size_t, ::ptrdiff_t, ::min, ::max;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
}
