// Functions of vectors. All keep NaN and infinity. A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

// For a function that has no vector form: the lanes take turns.
template <class F, class V, class... More> TW_INLINE V each(F function, V first, More... more) {
    V values = {};
    for (int l = 0; l < TW_LANES; l++) values[l] = function(first[l], more[l]...);
    return values;
}

template <class V> TW_INLINE V counted_bits(V a) {
#ifdef __AVX512VPOPCNTDQ__
    if constexpr (sizeof a == 64 && sizeof a[0] == 4) return (V)_mm512_popcnt_epi32((__m512i)a);
#endif
    return each([](auto x) { return popcount(x); }, a);
}

TW_ABS(vint32, vuint32)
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

// Like TW_NATIVE_FLOATS, for instructions that AVX2 has too.
#if defined(TW_AVX512) || (defined(__AVX2__) && TW_LANES == 4)
#define TW_FLOAT_REGISTERS TW_NATIVE_FLOATS
#elif defined(__AVX2__) && TW_LANES == 8
#define TW_FLOAT_REGISTERS(X) X(vfloat32, float, __m256, _mm256, ps, ps)
#else
#define TW_FLOAT_REGISTERS(X)
#endif

template <class V> TW_INLINE V fabs(V x) { return (V)((Comparison<V>)x & ~(Comparison<V>)(-V{})); }

template <class V> TW_INLINE V lesser(V a, V b) { return select(lt(a, b), a, b); }
template <class V> TW_INLINE V greater(V a, V b) { return select(lt(b, a), a, b); }
#define TW_EXTREMES(V, T, R, p, s, unused)                                \
    TW_INLINE V lesser(V a, V b) { return (V)p##_min_##s((R)a, (R)b); }   \
    TW_INLINE V greater(V a, V b) { return (V)p##_max_##s((R)a, (R)b); }
TW_FLOAT_REGISTERS(TW_EXTREMES)
template <class V> TW_INLINE V fmin(V a, V b) { return select(eq(b, b), lesser(a, b), a); }
template <class V> TW_INLINE V fmax(V a, V b) { return select(eq(b, b), greater(a, b), a); }

template <class V> TW_INLINE V sqrt(V x) {
    TW_EACH_LANE(l) x[l] = sizeof x[l] == 4 ? __builtin_sqrtf(x[l]) : __builtin_sqrt(x[l]);
    return x;
}
#define TW_SQRT(V, T, R, p, s, b) TW_INLINE V sqrt(V x) { return (V)p##_sqrt_##s((R)x); }
TW_FLOAT_REGISTERS(TW_SQRT)
TW_INLINE vfloat32 rsqrt(vfloat32 x) { return 1.0f / sqrt(x); }
TW_INLINE vfloat64 rsqrt(vfloat64 x) { return 1.0 / sqrt(x); }
TW_INLINE vfloat32 rsqrt_rn(vfloat32 x) { return each([](float y) { return rsqrt_rn(y); }, x); }

// The processor's 14-bit estimate and one Newton step: within 2 ULP.
template <class V> TW_INLINE V refined_rsqrt(V x) { return rsqrt(x); }
#if defined(TW_AVX512) && TW_LANES == 16
TW_INLINE vfloat32 refined_rsqrt(vfloat32 x) {
    const vfloat32 estimate = _mm512_rsqrt14_ps(x), root = x * estimate;
    const vfloat32 error = _mm512_fnmadd_ps(root, estimate, splat<vfloat32>(1));
    const vfloat32 half = (vfloat32)((vuint32)estimate - (1 << 23));  // spares the multiplier
    // Zero and infinity are exact already. They make `root` NaN, and skip the step.
    return _mm512_mask3_fmadd_ps(half, error, estimate, _mm512_cmp_ps_mask(root, root, _CMP_ORD_Q));
}
#endif

#define TW_BY_LANE(name)                                                                  \
    template <class V, class... More> TW_INLINE V name(V x, More... more) {               \
        if constexpr (sizeof(Element<V>) == 4)                                            \
            return each([](auto... y) { return __builtin_##name##f(y...); }, x, more...); \
        else return each([](auto... y) { return __builtin_##name(y...); }, x, more...);   \
    }
TW_BY_LANE(floor) TW_BY_LANE(ceil) TW_BY_LANE(trunc) TW_BY_LANE(rint)
TW_BY_LANE(exp) TW_BY_LANE(log) TW_BY_LANE(sin) TW_BY_LANE(cos) TW_BY_LANE(pow) TW_BY_LANE(exp2)
TW_BY_LANE(log2) TW_BY_LANE(log10) TW_BY_LANE(tan) TW_BY_LANE(tanh) TW_BY_LANE(atan) TW_BY_LANE(erf)
TW_BY_LANE(asin) TW_BY_LANE(acos) TW_BY_LANE(atan2) TW_BY_LANE(sinh) TW_BY_LANE(cosh) TW_BY_LANE(asinh)
TW_BY_LANE(acosh) TW_BY_LANE(atanh) TW_BY_LANE(expm1) TW_BY_LANE(log1p) TW_BY_LANE(cbrt)
TW_BY_LANE(hypot) TW_BY_LANE(erfc)

#ifdef TW_AVX512
#define TW_ROUND(V, R, p, s, name, mode) \
    TW_INLINE V name(V x) { return (V)p##_roundscale_##s((R)x, mode | _MM_FROUND_NO_EXC); }
#else
#define TW_ROUND(V, R, p, s, name, mode) \
    TW_INLINE V name(V x) { return (V)p##_round_##s((R)x, mode | _MM_FROUND_NO_EXC); }
#endif
#define TW_ROUNDINGS(V, T, R, p, s, b)                                                               \
    TW_ROUND(V, R, p, s, floor, _MM_FROUND_TO_NEG_INF) TW_ROUND(V, R, p, s, trunc, _MM_FROUND_TO_ZERO) \
    TW_ROUND(V, R, p, s, ceil, _MM_FROUND_TO_POS_INF) TW_ROUND(V, R, p, s, rint, _MM_FROUND_TO_NEAREST_INT)
TW_FLOAT_REGISTERS(TW_ROUNDINGS)

template <class V> TW_INLINE V copysign(V size, V sign) {
    return (V)((Comparison<V>)fabs(size) | ((Comparison<V>)sign & (Comparison<V>)(-V{})));
}
template <class V> TW_INLINE V round(V x) {
    // With a whole half, the sum would round up for the number just below it.
    const V nearly_half = splat<V>(sizeof x[0] == 4 ? 0x1.fffffep-2 : 0x1.fffffffffffffp-2);
    return trunc(x + copysign(nearly_half, x));
}

#ifndef TW_STRICT
#if defined(TW_AVX512) && TW_LANES == 16
// Within 2 ULP, and inline: a call would spill every register. e^x = 2^n e^r, with |r| <= ln(2) / 2.
TW_INLINE vfloat32 exp(vfloat32 x) {
    x = _mm512_min_ps(splat<vfloat32>(89), _mm512_max_ps(splat<vfloat32>(-104), x));  // keeps NaN
    const vfloat32 n = rint(x * 1.44269504f);
    const vfloat32 r = x - n * 0.693359375f + n * 2.12194440e-4f;
    const vfloat32 square = r * r;
    const vfloat32 high = (1.0f / 24 + r * (1.0f / 120)) + square * (1.0f / 720 + r * (1.0f / 5040));
    const vfloat32 tail = (0.5f + r * (1.0f / 6)) + square * high;
    return _mm512_scalef_ps(1.0f + (r + square * tail), n);
}
#endif

#if defined(TW_AVX512) && TW_LANES == 8
// Likewise, with n in sixteenths: a table gives 2 to their power, and |r| <= ln(2) / 32.
TW_INLINE vfloat64 exp(vfloat64 x) {
    const vfloat64 low = {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
                          0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0};
    const vfloat64 top = {0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
                          0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
    x = _mm512_min_pd(splat<vfloat64>(710), _mm512_max_pd(splat<vfloat64>(-746), x));  // keeps NaN
    const vfloat64 shifted = x * 0x1.71547652b82fep0 + 0x1.8p48;  // its last four bits count sixteenths
    const vfloat64 n = shifted - 0x1.8p48, power = _mm512_permutex2var_pd(low, (__m512i)shifted, top);
    const vfloat64 r = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
    const vfloat64 square = r * r;
    const vfloat64 high = (1.0 / 24 + r * (1.0 / 120)) + square * (1.0 / 720 + r * (1.0 / 5040));
    const vfloat64 tail = (0.5 + r * (1.0 / 6)) + square * high;
    return _mm512_scalef_pd(power + power * (r + square * tail), n);
}
#endif

// glibc's libmvec has these within 4 ULP, under the names of the x86-64 vector function ABI.
#if defined(__GLIBC__) && defined(__AVX2__)
#define TW_MVEC(name, V, abi, suffix)                      \
    __attribute__((const)) V name(V) noexcept __asm__("_ZGV" #abi "v_" #name #suffix);
#define TW_MVEC_OF_TWO(name, V, abi, suffix)               \
    __attribute__((const)) V name(V, V) noexcept __asm__("_ZGV" #abi "vv_" #name #suffix);
#if __GLIBC_PREREQ(2, 35)
#define TW_NEWER_MVEC(...)                                                                \
    TW_MVEC(exp2, __VA_ARGS__) TW_MVEC(log2, __VA_ARGS__) TW_MVEC(log10, __VA_ARGS__)     \
    TW_MVEC(tan, __VA_ARGS__) TW_MVEC(tanh, __VA_ARGS__) TW_MVEC(atan, __VA_ARGS__)       \
    TW_MVEC(asin, __VA_ARGS__) TW_MVEC(acos, __VA_ARGS__) TW_MVEC(sinh, __VA_ARGS__)      \
    TW_MVEC(cosh, __VA_ARGS__) TW_MVEC(asinh, __VA_ARGS__) TW_MVEC(acosh, __VA_ARGS__)    \
    TW_MVEC(atanh, __VA_ARGS__) TW_MVEC(expm1, __VA_ARGS__) TW_MVEC(log1p, __VA_ARGS__)   \
    TW_MVEC(cbrt, __VA_ARGS__) TW_MVEC(erf, __VA_ARGS__) TW_MVEC(erfc, __VA_ARGS__)       \
    TW_MVEC_OF_TWO(atan2, __VA_ARGS__) TW_MVEC_OF_TWO(hypot, __VA_ARGS__)
#else
#define TW_NEWER_MVEC(...)
#endif
#define TW_MVEC_BUT_EXP(V, abi, suffix)                                                      \
    TW_MVEC(log, V, abi, suffix) TW_MVEC(sin, V, abi, suffix) TW_MVEC(cos, V, abi, suffix)   \
    TW_NEWER_MVEC(V, abi, suffix) TW_MVEC_OF_TWO(pow, V, abi, suffix)
#define TW_ALL_MVEC(...) TW_MVEC(exp, __VA_ARGS__) TW_MVEC_BUT_EXP(__VA_ARGS__)
}  // namespace
#if TW_LANES == 16 && defined(TW_AVX512)
TW_MVEC_BUT_EXP(vfloat32, eN16, f)
#elif TW_LANES == 8
TW_ALL_MVEC(vfloat32, dN8, f)
#ifdef TW_AVX512
TW_MVEC_BUT_EXP(vfloat64, eN8, )
#endif
#elif TW_LANES == 4
TW_ALL_MVEC(vfloat32, bN4, f)
TW_ALL_MVEC(vfloat64, dN4, )
#endif
inline namespace {
#endif
#endif

}  // namespace
}  // namespace tw
