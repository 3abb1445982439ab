// exp and exp2 within 1.5 ULP, expm1 within 2.5, tanh within 3 and erf within 4. A part of tilewright_simd.h.
#pragma once

namespace tw::inlined {

// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2
template <class V> TW_INLINE V exp_series(V r) {
    return polynomial(r, {0.49999997, 0.16666548, 0.0416673534, 0.00836653635, 0.00138648227},
                      {0.5000000000000006, 0.16666666666666605, 0.041666666666573704, 0.008333333333379921,
                       0.001388888893238337, 0.00019841269740739184, 2.4801504406082805e-05, 2.755738744554999e-06,
                       2.762635457754215e-07, 2.5060333692730366e-08});
}
template <class V> TW_INLINE V small_expm1(V r) { return r + r * r * exp_series(r); }

// 2^n, for the integer n that is nearest to a number.
template <class V> struct PowerOfTwo {
    V shifted, n;  // The last bits of `shifted` are n + 2 * bias, which is never negative.
};
template <class V> TW_INLINE PowerOfTwo<V> power_near(V exponent) {
    constexpr Element<V> shift = rounder<V> + 2 * bias<V>;
    const V shifted = exponent + shift;
    return {shifted, shifted - shift};
}
// 2^(n + more), where that is a normal number.
template <class V> TW_INLINE V value_of(PowerOfTwo<V> power, int more = 0) {
    return (V)(((Bits<V>)power.shifted + (more - bias<V>)) << fraction_bits<V>);
}
// (whole + part) * 2^n for any n, so that it overflows and underflows gradually.
template <class V> TW_INLINE V scaled(V whole, V part, PowerOfTwo<V> power) {
#ifdef TW_AVX512
    if constexpr (sizeof(V) == 64 && is_single<V>) return _mm512_scalef_ps(whole + part, power.n);
    if constexpr (sizeof(V) == 64 && !is_single<V>) return _mm512_scalef_pd(whole + part, power.n);
#endif
    const Bits<V> both = (Bits<V>)power.shifted, first = both >> 1 << fraction_bits<V>;
    return (whole * (V)first + part * (V)first) * (V)((both << fraction_bits<V>) - first);
}
// x - n ln(2)
template <class V> TW_INLINE V rest_of(V x, PowerOfTwo<V> power) {
    return x - power.n * ln2_high<V> - power.n * ln2_low<V>;
}
// Beyond these ranges, the power is zero or infinite.
template <class V> TW_INLINE V in_exp_range(V x) { return within(x, of<V>(-104, -746), of<V>(89, 710)); }
template <class V> TW_INLINE V in_exp2_range(V x) { return within(x, of<V>(-151, -1076), of<V>(128, 1024)); }

#ifdef TW_AVX512
// Two registers hold 2 to the power of each sixteenth, so that |r| <= ln(2) / 32 and the series is short.
TW_INLINE __m512d scaled_finely(__m512d part, PowerOfTwo<__m512d> sixteenths) {
    const __m512d low = {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
                         0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0};
    const __m512d top = {0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
                         0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
    const __m512d power = _mm512_permutex2var_pd(low, (__m512i)sixteenths.shifted, top);
    return _mm512_scalef_pd(power + power * part, sixteenths.n);
}
TW_INLINE PowerOfTwo<__m512d> sixteenth_near(__m512d exponent) {
    const __m512d shifted = exponent + 0x1.8p48;  // Its last four bits count sixteenths.
    return {shifted, shifted - 0x1.8p48};
}
TW_INLINE __m512d tiny_expm1(__m512d r) {
    return r + r * r * polynomial(r, {0.5, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040});
}
TW_INLINE __m512d exp(__m512d x) {
    x = in_exp_range(x);
    const auto power = sixteenth_near(x * log2_e<__m512d>);
    return scaled_finely(tiny_expm1(x - power.n * 0x1.62e42feep-1 - power.n * 0x1.a39ef35793c76p-33), power);
}
TW_INLINE __m512d exp2(__m512d x) {
    x = in_exp2_range(x);
    const auto power = sixteenth_near(x);
    return scaled_finely(tiny_expm1((x - power.n) * 0.6931471805599453), power);
}
#endif

// e^x = 2^n e^r
template <class V> TW_INLINE V exp(V x) {
    x = in_exp_range(x);
    const auto power = power_near(x * log2_e<V>);
    return scaled(splat<V>(1), small_expm1(rest_of(x, power)), power);
}

// (2^r - 1) / r, for |r| <= 1 / 2
template <class V> TW_INLINE V exp2_series(V r) {
    return polynomial(r, {0.693147182, 0.240226477, 0.0555033088, 0.00961839221, 0.00133993546, 0.000153656656},
                      {0.6931471805599453, 0.2402265069591013, 0.05550410866482007, 0.009618129107593992,
                       0.001333355814677769, 0.00015403530457249077, 1.5252733490571858e-05, 1.3215435222491195e-06,
                       1.0178200521913469e-07, 7.073792454382463e-09, 4.434640991623821e-10});
}
template <class V> TW_INLINE V exp2(V x) {
    x = in_exp2_range(x);
    const auto power = power_near(x);
    return scaled(splat<V>(1), (x - power.n) * exp2_series(x - power.n), power);
}

// Where the result is a normal number, n is simply added to its exponent.
template <class V> TW_INLINE V exp_margin(V x) { return margin_below(of<V>(87, 708), x); }
template <class V> TW_INLINE V exp2_margin(V x) { return margin_below(of<V>(125, 1021), x); }
template <class V> TW_INLINE V raised(V value, V shifted) { return (V)((Bits<V>)value + ((Bits<V>)shifted << fraction_bits<V>)); }
template <class V> TW_INLINE V usual_exp(V x) {
    const V shifted = x * log2_e<V> + rounder<V>;
    return raised(1 + small_expm1(rest_of(x, {shifted, shifted - rounder<V>})), shifted);
}
template <class V> TW_INLINE V usual_exp2(V x) {
    const V shifted = x + rounder<V>, r = x - (shifted - rounder<V>);
    return raised(1 + r * exp2_series(r), shifted);
}

// Half of the result is computed first, as 2^n may overflow where the result does not.
template <class V> TW_INLINE V expm1(V x) {
    const V bounded = within(x, -40, of<V>(89, 710));
    const auto power = power_near(bounded * log2_e<V>);
    const V scale = value_of(power, -1), half = scale * small_expm1(rest_of(bounded, power)) + (scale - 0.5f);
    return fabs(x) < 0x1p-60f ? x : half + half;
}

// tanh(x) = t / (t + 2), with t = e^2x - 1
template <class V> TW_INLINE V tanh(V x) {
    const V twice = at_most(fabs(x + x), 40);
    const auto power = power_near(twice * log2_e<V>);
    const V t = value_of(power) * small_expm1(rest_of(twice, power)) + (value_of(power) - 1);
    return copysign(t / (t + 2), x);
}

template <class V> TW_INLINE V erf(V x) {
#ifdef TW_HAS_NEWER_MVEC
    if constexpr (sizeof(V) == 32) return library::erf(x);  // With AVX2, its tables beat two series.
#endif
    const V size = at_most(fabs(x), of<V>(4, 6));
    // erf(x) / x - 1 in x^2, for |x| <= 1
    const V near = size + size * polynomial(
        size * size,
        {0.128379166, -0.37612626, 0.112835787, -0.0268533472, 0.0051871622, -0.000799785252, 7.80689734e-05},
        {0.12837916709551256, -0.37612638903183343, 0.11283791670936917, -0.02686617064194717, 0.005223977596578749,
         -0.000854832547448441, 0.00012055280089757453, -1.4924456013593173e-05, 1.644400926247602e-06,
         -1.6182736702978935e-07, 1.3610535975720396e-08, -7.594957505496707e-10});
    // ln(erfc(x)) in x - 1, from 1 to where erf(x) rounds to 1
    const V exponent = polynomial(
        size - 1, {-1.84960556, -2.63896036, -0.843213022, -0.0410623103, 0.00906279404, -0.00116271735},
        {-1.8496055099332485, -2.6389675142347255, -0.8431072563621922, -0.0415610979661971, 0.010033824542555294,
         -0.0019778971602107264, 0.00023729985861364338, 2.634221072256568e-05, -2.7288110121196362e-05,
         9.795738628168762e-06, -2.258220753611034e-06, 2.98597705309357e-07, 7.258612843799664e-09,
         -1.365871922672208e-08, 3.1640995782573208e-09, -3.585987639721392e-10, 1.719656075850915e-11});
    const auto power = power_near(exponent * log2_e<V>);
    const V far = 1 - (value_of(power) + value_of(power) * small_expm1(rest_of(exponent, power)));
    return copysign(size > 1 ? far : near, x);
}

}  // namespace tw::inlined

namespace tw {
inline namespace {
TW_ELEMENTARY(exp) TW_ELEMENTARY(exp2) TW_ELEMENTARY(expm1) TW_ELEMENTARY(tanh) TW_ELEMENTARY(erf)
}  // namespace
}  // namespace tw
