// What the inline elementary functions are made of. A part of tilewright_simd.h.
//
// They are inline because a call would spill every register, and because the compiler can then share
// and hoist their work. Each keeps NaN, infinity, the sign of zero and subnormal numbers. All take
// one register of floats or of doubles, and a constant that differs between the two is given as
// `of<V>(for floats, for doubles)`. Each polynomial is a minimax fit for the relative error of the
// function's result, on the interval that its comment gives.
#pragma once

#ifdef TW_STRICT
#define TW_ELEMENTARY(name) TW_BY_LANE(name)
#else
#define TW_ELEMENTARY(name) TW_BY_REGISTER(name, inlined::name)
#endif
#define TW_RARELY(test) __builtin_expect(test, 0)
#define TW_COLD __attribute__((noinline, cold, const)) static

namespace tw {
inline namespace {
// A margin is negative where an argument is a rare one, which needs a longer way.
template <class... V> TW_INLINE bool any_rare(V... margins) { return TW_RARELY(any_sign(((Comparison<V>)margins | ...))); }
}  // namespace
}  // namespace tw

namespace tw::inlined {

#if defined(__aarch64__) || (defined(__FMA__) && defined(__AVX2__))
constexpr bool can_fuse = true;
#else
constexpr bool can_fuse = false;
#endif

template <class V> constexpr Element<V> of(float single, double twice) { return is_single<V> ? single : twice; }

unsigned bits_type(float);
unsigned long long bits_type(double);
template <class V> struct BitsOf { using type = Packed<decltype(bits_type(Element<V>{})), sizeof(V)>; };
template <class V> using Bits = typename BitsOf<V>::type;
template <class V> constexpr int fraction_bits = is_single<V> ? 23 : 52;
template <class V> constexpr int sign_bit = is_single<V> ? 31 : 63;
template <class V> constexpr int bias = is_single<V> ? 127 : 1023;
template <class V> constexpr Element<V> least_normal = of<V>(0x1p-126f, 0x1p-1022);
template <class V> constexpr Element<V> infinity = __builtin_inff();
// Adding this rounds a number to an integer, which is then in the last bits of the sum.
template <class V> constexpr Element<V> rounder = of<V>(0x1.8p23f, 0x1.8p52);
// The first part is so short that its product with any exponent is exact.
template <class V> constexpr Element<V> ln2_high = of<V>(0x1.62e4p-1f, 0x1.62e42fefa3p-1);
template <class V> constexpr Element<V> ln2_low = of<V>(0x1.7f7d1cp-20f, 0x1.3de6af278ece6p-42);
template <class V> constexpr Element<V> log2_e = 1.4426950408889634;

template <class V> TW_INLINE V at_most(V x, Element<V> most) { return lesser(splat<V>(most), x); }  // keeps NaN
template <class V> TW_INLINE V within(V x, Element<V> least, Element<V> most) {
    return at_most(greater(splat<V>(least), x), most);
}
template <class V> TW_INLINE V negated_where(V x, Bits<V> signs) { return (V)((Bits<V>)x ^ signs); }
// Negative where x is larger than `limit`, or is NaN.
template <class V> TW_INLINE V margin_below(Element<V> limit, V x) { return (V)((Bits<V>)splat<V>(limit) - (Bits<V>)fabs(x)); }

template <class V> TW_INLINE V where_negative(Bits<V> test, V then, V otherwise) {
#ifdef __AVX2__
    if constexpr (sizeof(V) == 32 && is_single<V>) return _mm256_blendv_ps(otherwise, then, (V)test);
    if constexpr (sizeof(V) == 32 && !is_single<V>) return _mm256_blendv_pd(otherwise, then, (V)test);
#endif
    return (Comparison<V>)test < 0 ? then : otherwise;
}

// a * b + c, rounded once if `can_fuse`, whatever the compiler's flags.
#ifdef __FMA__
#define TW_FUSED(R, p, s) TW_INLINE R fused(R a, R b, R c) { return p##_fmadd_##s(a, b, c); }
TW_X86_FLOATS(TW_FUSED)
#endif
template <class V> TW_INLINE V fused(V a, V b, V c) {
    if constexpr (!can_fuse) return a * b + c;
    _Pragma("GCC unroll 4") for (int l = 0; l < lanes_of<V>; l++)
        c[l] = is_single<V> ? __builtin_fmaf(a[l], b[l], c[l]) : __builtin_fma(a[l], b[l], c[l]);
    return c;
}

// a * b - near, where `near` is so near the product that nothing need be lost.
template <class V> TW_INLINE V excess(V a, V b, V near) {
    if constexpr (can_fuse) return fused(a, b, -near);
    constexpr int cut = fraction_bits<V> / 2 + 1;  // Dekker's product, from halves of the digits
    const V a_high = (V)((Bits<V>)a >> cut << cut), a_low = a - a_high;
    const V b_high = (V)((Bits<V>)b >> cut << cut), b_low = b - b_high;
    return a_high * b_high - near + a_high * b_low + a_low * b_high + a_low * b_low;
}

// terms[first] + terms[first + step] * x + ...
template <int first = 0, int step = 1, class V, int count> TW_INLINE V horner(V x, const double (&terms)[count]) {
    if constexpr (first + step >= count) return splat<V>(terms[first]);
    else return (Element<V>)terms[first] + x * horner<first + step, step>(x, terms);
}
// The even and the odd terms are summed side by side, which halves the wait for the result.
template <class V, int count> TW_INLINE V polynomial(V x, const double (&terms)[count]) {
    if constexpr (count < 5) return horner(x, terms);
    else return horner<0, 2>(x * x, terms) + x * horner<1, 2>(x * x, terms);
}
template <class V, int few, int many> TW_INLINE V horner(V x, const double (&single)[few], const double (&twice)[many]) {
    if constexpr (is_single<V>) return horner(x, single);
    else return horner(x, twice);
}
template <class V, int few, int many>
TW_INLINE V polynomial(V x, const double (&single)[few], const double (&twice)[many]) {
    if constexpr (is_single<V>) return polynomial(x, single);
    else return polynomial(x, twice);
}

}  // namespace tw::inlined
