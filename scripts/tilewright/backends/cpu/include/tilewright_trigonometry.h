// sin and cos within 2 ULP. They are inline, so a kernel that takes both of one angle reduces it
// once and sums each series once. A part of tilewright_simd.h.
#pragma once

#if !defined(TW_STRICT) && (defined(__FMA__) && defined(__AVX2__) || defined(__aarch64__))
namespace tw {
inline namespace {

// a * b + c, rounded once.
template <class V> TW_INLINE V fused(V a, Element<V> b, V c) {
    const V factor = splat<V>(b);
    constexpr bool is_single = sizeof b == 4;
#ifdef TW_AVX512
    if constexpr (sizeof a == 64 && is_single) return _mm512_fmadd_ps(a, factor, c);
    if constexpr (sizeof a == 64 && !is_single) return _mm512_fmadd_pd(a, factor, c);
#endif
#ifdef __FMA__
    if constexpr (sizeof a == 32 && is_single) return _mm256_fmadd_ps(a, factor, c);
    if constexpr (sizeof a == 32 && !is_single) return _mm256_fmadd_pd(a, factor, c);
#endif
    TW_EACH_LANE(l) c[l] = is_single ? __builtin_fmaf(a[l], b, c[l]) : __builtin_fma(a[l], b, c[l]);
    return c;
}

template <class T> struct Angle;
template <> struct Angle<float> {
    static constexpr float half_pi[] = {0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
    static constexpr float rounder = 0x1.8p23f, largest = 0x1p16f;
    static constexpr int sine_degree = 9, cosine_degree = 8;
    using Bits = vuint32;
};
template <> struct Angle<double> {
    static constexpr double half_pi[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
    static constexpr double rounder = 0x1.8p52, largest = 0x1p32;
    static constexpr int sine_degree = 15, cosine_degree = 16;
    using Bits = vuint64;
};

constexpr double factorial(int n) { return n ? n * factorial(n - 1) : 1; }

// 1 / first! - square / (first + 2)! + ..., as far as last!.
template <int first, int last, class V> TW_INLINE V series(V square) {
    constexpr Element<V> term = 1 / factorial(first);
    if constexpr (first == last) return splat<V>(term);
    else return term - square * series<first + 2, last>(square);
}

// sin(|x| + quarters * pi / 2)
template <class V> TW_INLINE V turned_sine(V x, int quarters) {
    using A = Angle<Element<V>>;
    using Bits = typename A::Bits;
    const V rounded = fused(fabs(x), 1 / A::half_pi[0], splat<V>(A::rounder)), n = rounded - A::rounder;
    const V r = fused(n, -A::half_pi[2], fused(n, -A::half_pi[1], fused(n, -A::half_pi[0], fabs(x))));
    const V square = r * r;
    const V sine = r - r * square * series<3, A::sine_degree>(square);
    const V cosine = 1 - square * series<2, A::cosine_degree>(square);
    const Bits quadrant = (Bits)rounded + quarters;
    return (V)((Bits)((quadrant & 1) ? cosine : sine) ^ quadrant >> 1 << (8 * sizeof x[0] - 1));
}

template <class V> TW_INLINE V inline_sin(V x) {
    using Bits = Comparison<V>;
    const V value = (V)((Bits)turned_sine(x, 0) ^ (Bits)x ^ (Bits)fabs(x));
    const vbool is_far = gt(fabs(x), splat<V>(Angle<Element<V>>::largest));
    return __builtin_expect(any(is_far), 0) ? select(is_far, sin(x), value) : value;
}
template <class V> TW_INLINE V inline_cos(V x) {
    const V value = turned_sine(x, 1);
    const vbool is_far = gt(fabs(x), splat<V>(Angle<Element<V>>::largest));
    return __builtin_expect(any(is_far), 0) ? select(is_far, cos(x), value) : value;
}

}  // namespace
}  // namespace tw
#else
namespace tw {
template <class V> TW_INLINE V inline_sin(V x) { return sin(x); }
template <class V> TW_INLINE V inline_cos(V x) { return cos(x); }
}  // namespace tw
#endif
