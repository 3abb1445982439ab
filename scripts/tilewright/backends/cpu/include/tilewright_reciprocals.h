// What `math: relaxed` puts in the place of the divider, which is slow. A part of tilewright_simd.h.
#pragma once

namespace tw::inlined {

// The processor's estimate and one step of refinement: within 3 ULP.
#ifdef TW_AVX512
// Zero and infinity are exact already. They make `root` NaN, and skip the step.
TW_INLINE __m512 refined_rsqrt(__m512 x) {
    const __m512 estimate = _mm512_rsqrt14_ps(x), root = x * estimate, error = fused(-root, estimate, splat<__m512>(1));
    const __m512 half = (__m512)((Bits<__m512>)estimate - (1 << 23));  // spares the multiplier
    return _mm512_mask3_fmadd_ps(half, error, estimate, _mm512_cmp_ps_mask(root, root, _CMP_ORD_Q));
}
TW_INLINE __m512d refined_rsqrt(__m512d x) {
    const __m512d estimate = _mm512_rsqrt14_pd(x), root = x * estimate, error = fused(-root, estimate, splat<__m512d>(1));
    const __m512d series = horner(error, {0.5, 0.375, 0.3125});
    return _mm512_mask3_fmadd_pd(estimate * error, series, estimate, _mm512_cmp_pd_mask(root, root, _CMP_ORD_Q));
}
#endif
#if defined(__AVX2__) && defined(__FMA__)
// This estimate has 12 bits, so the step falls short by up to 3 ULP, and aims a little high for that.
// For zero, infinity and subnormal numbers it gives x86's own NaN, whose sign bit is set.
TW_INLINE __m256 refined_rsqrt(__m256 x) {
    const __m256 estimate = _mm256_rsqrt_ps(x), error = _mm256_fnmadd_ps(x * estimate, estimate, splat<__m256>(1 + 0x1p-23));
    const __m256 half = (__m256)((Bits<__m256>)estimate - (1 << 23)), value = fused(half, error, estimate);
    return TW_RARELY(any_sign(value)) ? _mm256_blendv_ps(value, rsqrt(x), value) : value;
}
#endif
template <class V> TW_INLINE V refined_rsqrt(V x) { return rsqrt(x); }

// a / divisor within 2 ULP. Only the two products depend on `a`. The scale keeps the reciprocal a
// normal number, and makes `a` overflow or vanish only where the quotient does.
template <class V> TW_INLINE V times_reciprocal(V a, V divisor) {
    const V size = fabs(divisor), large = splat<V>(1 / least_normal<V>);
    const V scale = size < least_normal<V> ? splat<V>(0x1p60f) : size > large ? splat<V>(0.25f) : splat<V>(1);
    return a * scale * (1 / (divisor * scale));
}

}  // namespace tw::inlined

namespace tw {
inline namespace {
TW_BY_REGISTER(refined_rsqrt, inlined::refined_rsqrt)
TW_BY_REGISTER(times_reciprocal, inlined::times_reciprocal)
}  // namespace
}  // namespace tw
