// Vectors as the processor holds them. A part of tilewright_simd.h.
//
// A kernel has one number of lanes, so the doubles of a float kernel fill two registers. The
// compiler splits their arithmetic well, but would do all else for one lane at a time.
#pragma once

namespace tw {
inline namespace {

#if defined(TW_AVX512)
#define TW_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define TW_REGISTER_BYTES 32
#else
#define TW_REGISTER_BYTES 16
#endif

template <class T, int bytes> struct PackedOf { typedef T type __attribute__((vector_size(bytes))); };
template <class T, int bytes> using Packed = typename PackedOf<T, bytes>::type;

template <class T> T value_type(T);
template <class V> using Element = decltype(value_type(V{}[0]));
template <class V> using Comparison = decltype(V{} < V{});
template <class V> using Half = Packed<Element<V>, sizeof(V) / 2>;

template <class V> constexpr int lanes_of = sizeof(V) / sizeof(Element<V>);
template <class V> constexpr bool is_single = sizeof(Element<V>) == 4;
template <class V> constexpr bool is_wide = sizeof(V) > TW_REGISTER_BYTES;

template <class V> union Halves {
    V whole;
    Half<V> parts[2];
};
template <int which, class V> TW_INLINE Half<V> half_of(V values) { return Halves<V>{values}.parts[which]; }
template <class H> TW_INLINE auto joined(H low, H high) {
    Halves<Packed<Element<H>, 2 * sizeof(H)>> both;
    both.parts[0] = low, both.parts[1] = high;
    return both.whole;
}

// Defines `name` as `routine` on each register of its arguments.
#define TW_BY_REGISTER(name, routine)                                                                       \
    template <class V, class... More> TW_INLINE V name(V x, More... more) {                                 \
        if constexpr (!is_wide<V>) return routine(x, more...);                                              \
        else return joined(name(half_of<0>(x), half_of<0>(more)...), name(half_of<1>(x), half_of<1>(more)...)); \
    }

// TW_X86_FLOATS(X) calls X(vector type, prefix, suffix) for each x86 register of floating-point numbers.
#if defined(TW_AVX512)
#define TW_LONGEST_FLOATS(X) X(__m512, _mm512, ps) X(__m512d, _mm512, pd)
#else
#define TW_LONGEST_FLOATS(X)
#endif
#if defined(__AVX2__)
#define TW_X86_FLOATS(X) X(__m128, _mm, ps) X(__m256, _mm256, ps) X(__m256d, _mm256, pd) TW_LONGEST_FLOATS(X)
#else
#define TW_X86_FLOATS(X)
#endif

// For a function that has no vector form: the lanes take turns.
template <class F, class V, class... More> TW_INLINE V each(F function, V first, More... more) {
    V values = {};
    for (int l = 0; l < lanes_of<V>; l++) values[l] = function(first[l], more[l]...);
    return values;
}
#define TW_BY_LANE(name)                                                                              \
    template <class V, class... More> TW_INLINE V name(V x, More... more) {                           \
        if constexpr (is_single<V>) return each([](auto... y) { return __builtin_##name##f(y...); }, x, more...); \
        else return each([](auto... y) { return __builtin_##name(y...); }, x, more...);               \
    }

// Whether the first bit of any lane of a register is set. This is the cheapest test of a whole vector.
template <class V> TW_INLINE bool any_sign(V x) {
#ifdef TW_AVX512
    if constexpr (sizeof x == 64) return is_single<V> ? _mm512_movepi32_mask((__m512i)x) : _mm512_movepi64_mask((__m512i)x);
#endif
#ifdef __AVX2__
    if constexpr (sizeof x == 32) return is_single<V> ? _mm256_movemask_ps((__m256)x) : _mm256_movemask_pd((__m256d)x);
    if constexpr (sizeof x == 16 && is_single<V>) return _mm_movemask_ps((__m128)x);
#endif
    Element<Comparison<V>> found = 0;
    for (int l = 0; l < lanes_of<V>; l++) found |= ((Comparison<V>)x)[l];
    return found < 0;
}

}  // namespace
}  // namespace tw
