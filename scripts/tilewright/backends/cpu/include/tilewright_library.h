// The C library's functions of vectors. A part of tilewright_simd.h.
//
// Under `math: strict`, and where there is no libmvec, the lanes take turns at the scalar function.
#pragma once

namespace tw::library {

#define TW_OF_ONE(X, ...) X(sin, __VA_ARGS__) X(cos, __VA_ARGS__)
#define TW_NEWER_OF_ONE(X, ...)                                                                 \
    X(tan, __VA_ARGS__) X(asin, __VA_ARGS__) X(acos, __VA_ARGS__) X(sinh, __VA_ARGS__)          \
    X(cosh, __VA_ARGS__) X(asinh, __VA_ARGS__) X(acosh, __VA_ARGS__) X(atanh, __VA_ARGS__)      \
    X(cbrt, __VA_ARGS__) X(erf, __VA_ARGS__) X(erfc, __VA_ARGS__)

// glibc's libmvec has these within 4 ULP, under the names of the x86-64 vector function ABI.
#if !defined(TW_STRICT) && defined(__GLIBC__) && defined(__AVX2__)
#define TW_MVEC(name, V, abi, suffix) __attribute__((const)) V name(V) noexcept __asm__("_ZGV" #abi "v_" #name #suffix);
#if __GLIBC_PREREQ(2, 35)
#define TW_HAS_NEWER_MVEC
#define TW_ALL_MVEC(V, abi, suffix)                                               \
    TW_OF_ONE(TW_MVEC, V, abi, suffix) TW_NEWER_OF_ONE(TW_MVEC, V, abi, suffix)   \
    __attribute__((const)) V hypot(V, V) noexcept __asm__("_ZGV" #abi "vv_hypot" #suffix);
#else
#define TW_ALL_MVEC(...) TW_OF_ONE(TW_MVEC, __VA_ARGS__)
#endif
TW_ALL_MVEC(__m128, bN4, f)
TW_ALL_MVEC(__m256, dN8, f)
TW_ALL_MVEC(__m256d, dN4, )
#ifdef TW_AVX512
TW_ALL_MVEC(__m512, eN16, f)
TW_ALL_MVEC(__m512d, eN8, )
#endif
#endif

#define TW_FALLBACK(name, unused) TW_BY_LANE(name)
TW_OF_ONE(TW_FALLBACK, )
TW_NEWER_OF_ONE(TW_FALLBACK, )
TW_BY_LANE(hypot)

}  // namespace tw::library

namespace tw {
inline namespace {

#define TW_FROM_LIBRARY(name) TW_BY_REGISTER(name, library::name)
TW_FROM_LIBRARY(asin) TW_FROM_LIBRARY(acos) TW_FROM_LIBRARY(sinh) TW_FROM_LIBRARY(cosh) TW_FROM_LIBRARY(asinh)
TW_FROM_LIBRARY(acosh) TW_FROM_LIBRARY(atanh) TW_FROM_LIBRARY(cbrt) TW_FROM_LIBRARY(erfc) TW_FROM_LIBRARY(hypot)

}  // namespace
}  // namespace tw
