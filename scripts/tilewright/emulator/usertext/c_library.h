// What kernels take from the C library's headers, which NVRTC lacks.

#if defined(__NVCC__) && !defined(__CUDACC_RTC__)  // which builds an exported text
#include <cassert>
#include <cmath>
#include <cstdint>
#else
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintptr_t;

#ifndef NULL
#define NULL 0
#endif
#ifdef __CUDACC_RTC__
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#endif

#ifdef __CUDACC_RTC__
template <class T> __device__ T tw_value(T);
#define __typeof__(...) decltype(tw_value(__VA_ARGS__))
#define __builtin_offsetof(Type, member) size_t(__INTADDR__(&((Type*)0)->member))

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
template <class X, class Y, class Z, class = decltype(double(X()) + double(Y()) + double(Z()))>
__device__ double fma(X x, Y y, Z z) { return fma(double(x), double(y), double(z)); }
#endif
