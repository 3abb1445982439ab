// log, log1p and pow within 1.5 ULP, and log2 and log10 within 2.5. A part of tilewright_simd.h.
//
// Programs often cut these to integers, so log2(8), log10(1000) and pow(10, 2) are exact.
#pragma once

namespace tw::inlined {

// x = 2^exponent * (1 + f), with 1 + f between the roots of a half and of two. Where x has no finite
// logarithm, `exponent` is that logarithm, and `f` is still finite.
template <class V> struct Factors {
    V exponent, f;
};
template <class V> TW_INLINE Factors<V> normal_factors(V x) {
    const Bits<V> root = (Bits<V>)splat<V>(0.7071067811865476), one = (Bits<V>)splat<V>(1);
    const Bits<V> moved = (Bits<V>)x + (one - root), fraction = moved & ((Bits<V>)splat<V>(least_normal<V>) - 1);
    const V exponent = (V)(moved >> fraction_bits<V> | (Bits<V>)splat<V>(rounder<V>)) - (rounder<V> + bias<V>);
    return {exponent, (V)(fraction + root) - 1};
}
template <class V> TW_INLINE V log_margin(V x) {
    const Bits<V> step = (Bits<V>)splat<V>(least_normal<V>);
    return (V)(((Bits<V>)x - step) | ((Bits<V>)x + step));
}
template <class V> TW_INLINE Factors<V> factors(V x) {
    if (!any_rare(log_margin(x))) return normal_factors(x);
    const auto [exponent, f] = normal_factors(x < least_normal<V> ? x * 0x1p60f : x);
    const V not_positive = x == 0 ? splat<V>(-infinity<V>) : splat<V>(__builtin_nanf(""));
    return {x < least_normal<V> ? (x > 0 ? exponent - 60 : not_positive) : x < infinity<V> ? exponent : x, f};
}

// f - ln(1 + f), from ln(1 + f) = 2 atanh(s) with s = f / (2 + f)
template <class V> TW_INLINE V log_shortfall(V f) {
    const V s = f / (2 + f), square = s * s;
    // (2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 0.172
    const V series = polynomial(square, {0.666667759, 0.399775684, 0.298714548},
                                {0.6666666666666735, 0.3999999999940918, 0.2857142874373912, 0.22222198422758485,
                                 0.18183572711252388, 0.1531382225412064, 0.14798365942172956});
    return s * (f - square * series);
}

template <class V> TW_INLINE V log_of(Factors<V> x) {
    const auto [exponent, f] = x;
    return exponent * ln2_high<V> + (f + (exponent * ln2_low<V> - log_shortfall(f)));
}

template <class V> TW_INLINE V log2_of(Factors<V> x) {
    const auto [exponent, f] = x;
    return exponent + (f * log2_e<V> - log_shortfall(f) * log2_e<V>);
}

template <class V> TW_INLINE V log10_of(Factors<V> x) {
    constexpr Element<V> high = of<V>(0x1.344p-2f, 0x1.34413509f7p-2), low = of<V>(0x1.3509f8p-18f, 0x1.3fde623e2566bp-43);
    constexpr Element<V> log10_e = 0.4342944819032518;
    const auto [exponent, f] = x;
    return exponent * high + (f * log10_e + (exponent * low - log_shortfall(f) * log10_e));
}

#define TW_LOGARITHM(name)                                                       \
    template <class V> TW_INLINE V name(V x) { return name##_of(factors(x)); }   \
    template <class V> TW_INLINE V usual_##name(V x) { return name##_of(normal_factors(x)); }
TW_LOGARITHM(log) TW_LOGARITHM(log2) TW_LOGARITHM(log10)

template <class V> TW_INLINE V log1p(V x) {
    const V sum = 1 + x, lost = x - (sum - 1);
    const auto [exponent, f] = factors(sum);
    const V tail = (fabs(lost) > 0 ? lost / sum : V{}) - log_shortfall(f);
    return copysign(exponent * ln2_high<V> + (f + (exponent * ln2_low<V> + tail)), x);
}

// A number with more digits than one V holds.
template <class V> struct Sum {
    V high, low;
};
template <class V> TW_INLINE Sum<V> exact_sum(V large, V small) {
    const V high = large + small;
    return {high, large - high + small};
}
template <class V> TW_INLINE Sum<V> exact_product(V a, V b) {
    const V high = opaque(a * b);
    return {high, excess(a, b, high)};
}

// ln(x) with a dozen more bits, which its product with a power needs: 2 s + 2 s^3 / 3 + ...
template <class V> TW_INLINE Sum<V> long_log(V x) {
    const auto [exponent, f] = factors(x);
    const V inverse = 1 / (2 + f), s = opaque(f * inverse), s_error = excess(s, f, f - (s + s)) * inverse;
    const Sum<V> square = exact_product(s, s), cube = exact_product(s, square.high);
    const Sum<V> term = exact_product(cube.high, splat<V>(2.0 / 3));
    // (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 in s^2, for |s| <= 0.172
    const V series = polynomial(square.high, {0.400001526, 0.285470873, 0.234197661},
                                {0.4000000000000227, 0.28571428570091273, 0.22222222521466056, 0.1818178422694754,
                                 0.15386764014257903, 0.1325665714274244, 0.1319786301931721});
    constexpr Element<V> two_thirds_low = of<V>(-1.98682149e-08f, 3.700743415417188e-17);
    const V errors = term.low + (cube.low + s * square.low) * (Element<V>)(2.0 / 3) - s_error * (2 + 2 * square.high);
    const V tail = cube.high * (square.high * series + two_thirds_low) + (errors + exponent * ln2_low<V>);
    const Sum<V> first = exact_sum(exponent * ln2_high<V>, s + s), second = exact_sum(first.high, term.high);
    const Sum<V> total = exact_sum(second.high, first.low + second.low + tail);
    return {fabs(exponent) < infinity<V> ? total.high : exponent, total.low};
}

// x^y from |x|^y.
template <class V> TW_INLINE V signed_power(V power, V x, V y) {
    const V of_integer = rint(y * 0.5f) == y * 0.5f ? power : copysign(power, x);
    const V of_fraction = x < 0 ? (x > -infinity<V> ? splat<V>(__builtin_nanf("")) : power) : power;
    return rint(y) == y ? of_integer : of_fraction;
}

// It is so long that the compiler may choose to call it.
template <class V> static inline V pow(V x, V y) {
    const Sum<V> logarithm = long_log(fabs(x)), product = exact_product(y, logarithm.high);
    const V high = in_exp_range(product.high), low = high == product.high ? product.low + y * logarithm.low : V{};
    const auto power = power_near(high * log2_e<V>);
    const Sum<V> r = exact_sum(high - power.n * ln2_high<V>, low - power.n * ln2_low<V>);
    const Sum<V> first = exact_sum(splat<V>(1), r.high);
    V value = scaled(first.high, first.low + (r.low + r.high * r.high * exp_series(r.high)), power);
    value = y == 0 ? splat<V>(1) : (fabs(y) == infinity<V> ? fabs(x) : x) == 1 ? splat<V>(1) : value;
    return TW_RARELY(any_sign(x)) ? signed_power(value, x, y) : value;
}

}  // namespace tw::inlined

namespace tw {
inline namespace {
TW_ELEMENTARY(log) TW_ELEMENTARY(log2) TW_ELEMENTARY(log10) TW_ELEMENTARY(log1p) TW_ELEMENTARY(pow)
}  // namespace
}  // namespace tw
