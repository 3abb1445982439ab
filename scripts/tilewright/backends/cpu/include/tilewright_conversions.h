// Conversions between vectors, as C makes them lane by lane. A part of tilewright_simd.h.
//
// GCC takes a vector apart for any conversion that does more than double or halve its elements, so
// those of 8 and 16 bits go by way of int.
#pragma once

namespace tw {
inline namespace {

template <class V> TW_INLINE vint32 widened(V small) {
    if constexpr (sizeof(Element<V>) == 1) return widened(__builtin_convertvector(small, vint16));
    else return __builtin_convertvector(small, vint32);
}
template <class To> TW_INLINE To narrowed(vint32 values) {
#if defined(TW_AVX512) && TW_LANES == 16
    if constexpr (sizeof(Element<To>) == 1) return (To)_mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)values);
#endif
    return __builtin_convertvector(__builtin_convertvector(values, vint16), To);
}

#if defined(TW_AVX512) && TW_LANES == 16
#define TW_WIDENED(V, R, s) TW_INLINE vint32 widened(V small) { return (vint32)_mm512_maskz_cvt##s##_epi32(0xffff, (R)small); }
TW_WIDENED(vint8, __m128i, epi8) TW_WIDENED(vuint8, __m128i, epu8)
TW_WIDENED(vint16, __m256i, epi16) TW_WIDENED(vuint16, __m256i, epu16)
#elif defined(__AVX2__) && TW_LANES == 8
TW_INLINE vint32 widened(vint8 small) { return (vint32)_mm256_cvtepi8_epi32(_mm_loadl_epi64((__m128i*)&small)); }
TW_INLINE vint32 widened(vuint8 small) { return (vint32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((__m128i*)&small)); }
TW_INLINE vint32 widened(vint16 small) { return (vint32)_mm256_cvtepi16_epi32((__m128i)small); }
TW_INLINE vint32 widened(vuint16 small) { return (vint32)_mm256_cvtepu16_epi32((__m128i)small); }
#endif

// With four lanes or fewer, taking them apart is as short.
template <class V> constexpr bool is_small = sizeof(Element<V>) < sizeof(int) && TW_LANES > 4;

template <class To, class From> TW_INLINE To convert(From values) {
    if constexpr (__is_same(To, From)) return values;
    else if constexpr (__is_same(To, vbool)) return ne(values, From{});
    else if constexpr (__is_same(From, vbool)) return select(values, splat<To>(1), To{});
    else if constexpr (is_small<From> && !is_small<To>) return convert<To>(widened(values));
    else if constexpr (is_small<To> && !is_small<From>) return narrowed<To>(convert<vint32>(values));
    else return __builtin_convertvector(values, To);
}

}  // namespace
}  // namespace tw
