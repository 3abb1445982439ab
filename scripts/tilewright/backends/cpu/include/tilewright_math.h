// Functions of vectors that are exact or rounded once. All keep NaN and infinity. A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

template <class V> TW_INLINE V counted_bits(V a) {
#ifdef __AVX512VPOPCNTDQ__
    if constexpr (sizeof a == 64 && sizeof a[0] == 4) return (V)_mm512_popcnt_epi32((__m512i)a);
#endif
    return each([](auto x) { return popcount(x); }, a);
}

#if defined(TW_AVX512) && TW_LANES == 16
TW_INLINE vint32 abs(vint32 a) { return (vint32)_mm512_maskz_abs_epi32(0xffff, (__m512i)a); }
#elif defined(__AVX2__) && TW_LANES == 8
TW_INLINE vint32 abs(vint32 a) { return (vint32)_mm256_abs_epi32((__m256i)a); }
#else
TW_ABS(vint32, vuint32)
#endif
TW_ABS(vint64, vuint64)
#define TW_INTEGER_FUNCTIONS(V)                                                                    \
    TW_INLINE V mulhi(V a, V b) { return each([](auto x, auto y) { return mulhi(x, y); }, a, b); } \
    TW_INLINE V popcount(V a) { return counted_bits(a); }                                          \
    TW_INLINE V clz(V a) { return each([](auto x) { return clz(x); }, a); }
TW_INTEGER_FUNCTIONS(vint32)
TW_INTEGER_FUNCTIONS(vuint32)
TW_INTEGER_FUNCTIONS(vint64)
TW_INTEGER_FUNCTIONS(vuint64)

#if defined(TW_AVX512) && TW_LANES == 16
TW_INLINE vfloat32 from_half(vuint16 bits) { return _mm512_maskz_cvtph_ps(0xffff, (__m256i)bits); }
TW_INLINE vuint16 to_half(vfloat32 x) { return (vuint16)_mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined(__AVX2__) && defined(__F16C__) && TW_LANES == 8
TW_INLINE vfloat32 from_half(vuint16 bits) { return _mm256_cvtph_ps((__m128i)bits); }
TW_INLINE vuint16 to_half(vfloat32 x) { return (vuint16)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT); }
#else
TW_INLINE vfloat32 from_half(vuint16 bits) { return half_value<vfloat32>(convert<vuint32>(bits)); }
TW_INLINE vuint16 to_half(vfloat32 x) { return convert<vuint16>(half_bits<vuint32>(x)); }
#endif
TW_INLINE vfloat32 from_bfloat16(vuint16 bits) { return (vfloat32)(convert<vuint32>(bits) << 16); }
TW_INLINE vuint16 to_bfloat16(vfloat32 x) { return convert<vuint16>(bfloat16_bits<vuint32>(x)); }
TW_INLINE vfloat32 to_odd_float(vfloat64 x) {
    vfloat32 rounded = {};
    TW_EACH_LANE(l) rounded[l] = to_odd_float(x[l]);
    return rounded;
}

template <class V> TW_INLINE V fabs(V x) { return (V)((Comparison<V>)x & ~(Comparison<V>)(-V{})); }

}  // namespace

namespace in_register {
#ifdef TW_AVX512
#define TW_ROUND(R, p, s, name, mode) TW_INLINE R name(R x) { return p##_roundscale_##s(x, mode | _MM_FROUND_NO_EXC); }
#else
#define TW_ROUND(R, p, s, name, mode) TW_INLINE R name(R x) { return p##_round_##s(x, mode | _MM_FROUND_NO_EXC); }
#endif
#define TW_INSTRUCTIONS(R, p, s)                                                                 \
    TW_INLINE R lesser(R a, R b) { return p##_min_##s(a, b); }                                   \
    TW_INLINE R greater(R a, R b) { return p##_max_##s(a, b); }                                  \
    TW_INLINE R sqrt(R x) { return p##_sqrt_##s(x); }                                            \
    TW_ROUND(R, p, s, floor, _MM_FROUND_TO_NEG_INF) TW_ROUND(R, p, s, trunc, _MM_FROUND_TO_ZERO) \
    TW_ROUND(R, p, s, ceil, _MM_FROUND_TO_POS_INF) TW_ROUND(R, p, s, rint, _MM_FROUND_TO_NEAREST_INT)
TW_X86_FLOATS(TW_INSTRUCTIONS)

// Both give `b` where the comparison fails.
template <class V> TW_INLINE V lesser(V a, V b) { return a < b ? a : b; }
template <class V> TW_INLINE V greater(V a, V b) { return b < a ? a : b; }
TW_BY_LANE(sqrt) TW_BY_LANE(floor) TW_BY_LANE(trunc) TW_BY_LANE(ceil) TW_BY_LANE(rint)
}  // namespace in_register

inline namespace {

#define TW_EXACT(name) TW_BY_REGISTER(name, in_register::name)
TW_EXACT(lesser) TW_EXACT(greater) TW_EXACT(sqrt) TW_EXACT(floor) TW_EXACT(trunc) TW_EXACT(ceil) TW_EXACT(rint)

template <class V> TW_INLINE V fmin(V a, V b) { return select(eq(b, b), lesser(a, b), a); }
template <class V> TW_INLINE V fmax(V a, V b) { return select(eq(b, b), greater(a, b), a); }

template <class V> TW_INLINE V rsqrt(V x) { return 1 / sqrt(x); }
TW_INLINE vfloat32 rsqrt_rn(vfloat32 x) { return each([](float y) { return rsqrt_rn(y); }, x); }

template <class V> TW_INLINE V copysign(V size, V sign) {
    return (V)((Comparison<V>)fabs(size) | ((Comparison<V>)sign & (Comparison<V>)(-V{})));
}
template <class V> TW_INLINE V round(V x) {
    // With a whole half, the sum would round up for the number just below it.
    const V nearly_half = splat<V>(sizeof x[0] == 4 ? 0x1.fffffep-2 : 0x1.fffffffffffffp-2);
    return trunc(x + copysign(nearly_half, x));
}

}  // namespace
}  // namespace tw
