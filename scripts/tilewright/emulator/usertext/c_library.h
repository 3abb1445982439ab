// What kernels take from the standard headers, which NVRTC lacks.

#if defined(__NVCC__) && !defined(__CUDACC_RTC__)  // which builds an exported text
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#define TW_TRAITS
#else
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
#if defined(TW_WITH_TOOLKIT) && defined(__CUDACC_RTC__)
#include <cuda/std/cstdint>  // whose types are `long long`
using cuda::std::int64_t, cuda::std::intptr_t, cuda::std::uint64_t, cuda::std::uintptr_t;
#else
typedef long int64_t;
typedef long intptr_t;
typedef unsigned long uint64_t;
typedef unsigned long uintptr_t;
#endif

#ifndef NULL
#define NULL 0
#endif
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807l
#define ULONG_MAX 18446744073709551615ul
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX

#define FLT_MIN 1.17549435082228750797e-38f
#define FLT_MAX 3.40282346638528859812e+38f
#define FLT_EPSILON 1.1920928955078125e-7f
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
#ifdef __CUDACC_RTC__
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)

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
#endif

typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
#define CUDART_INF_F INFINITY
#define CUDART_INF HUGE_VAL
#define CUDART_NAN_F NAN
#define CUDART_PI_F 3.141592654f
#define CUDART_PI M_PI

#ifdef __CUDACC_RTC__
// As in <cmath>, integers and mixed types are computed in double.
#define TW_UNARY(name)                            \
    template <class X, class = decltype(X() % 1)> \
    __device__ double name(X x) { return name(double(x)); }
#define TW_BINARY(name)                                                      \
    template <class X, class Y, class = decltype(double(X()) + double(Y()))> \
    __device__ double name(X x, Y y) { return name(double(x), double(y)); }
TW_UNARY(fabs) TW_UNARY(floor) TW_UNARY(ceil) TW_UNARY(trunc) TW_UNARY(rint) TW_UNARY(round)
TW_UNARY(sqrt) TW_UNARY(rsqrt) TW_UNARY(cbrt) TW_UNARY(exp) TW_UNARY(exp2) TW_UNARY(exp10)
TW_UNARY(log) TW_UNARY(log2) TW_UNARY(log10) TW_UNARY(lgamma) TW_UNARY(tgamma) TW_UNARY(erf)
TW_UNARY(sin) TW_UNARY(cos) TW_UNARY(tan) TW_UNARY(asin) TW_UNARY(acos) TW_UNARY(atan)
TW_UNARY(sinh) TW_UNARY(cosh) TW_UNARY(tanh) TW_UNARY(expm1) TW_UNARY(log1p) TW_UNARY(erfc)
TW_BINARY(fmin) TW_BINARY(fmax) TW_BINARY(fdim) TW_BINARY(copysign) TW_BINARY(pow)
TW_BINARY(atan2) TW_BINARY(hypot) TW_BINARY(fmod) TW_BINARY(remainder)
#endif

namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::abs, ::min, ::max, ::fabs, ::fmin, ::fmax, ::fma, ::fmod, ::copysign, ::hypot;
using ::floor, ::ceil, ::trunc, ::rint, ::round, ::sqrt, ::cbrt, ::pow, ::erf, ::erfc;
using ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p, ::isnan, ::isinf, ::isfinite;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh;
using ::asinh, ::acosh, ::atanh, ::lgamma, ::tgamma, ::nearbyint, ::nextafter, ::remainder;
using ::fdim, ::signbit, ::fabsf, ::fminf, ::fmaxf, ::floorf, ::ceilf, ::sqrtf, ::powf, ::expf;
using ::logf, ::sinf, ::cosf, ::tanf, ::tanhf;
}  // namespace std
