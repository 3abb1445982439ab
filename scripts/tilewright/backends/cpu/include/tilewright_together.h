// `exp_together(a, b, c)` replaces up to four vectors by their `exp`. A part of tilewright_simd.h.
//
// A processor's queues hold too little of a chain of dependent operations to overlap it with the next
// ones. So the vectors become one value, and each operation is done on all of them before the next.
#pragma once

namespace tw::inlined {

// Each part is a vector or again a `Both`.
template <class A, class B> struct Both {
    A first;
    B rest;
    Both() = default;
    __attribute__((always_inline)) Both(A first, B rest) : first(first), rest(rest) {}
    template <class C, class D>
    __attribute__((always_inline)) explicit Both(Both<C, D> bits) : first((A)bits.first), rest((B)bits.rest) {}
    Element<A> operator[](int) const;  // only for its type
};
template <class A, class B> struct BitsOf<Both<A, B>> { using type = Both<Bits<A>, Bits<B>>; };

#define TW_OF_BOTH(op)                                                                             \
    template <class A, class B> TW_INLINE Both<A, B> operator op(Both<A, B> x, Both<A, B> y) {     \
        return {x.first op y.first, x.rest op y.rest};                                                  \
    }                                                                                              \
    template <class A, class B> TW_INLINE Both<A, B> operator op(Both<A, B> x, Element<A> y) {     \
        return {x.first op y, x.rest op y};                                                        \
    }                                                                                              \
    template <class A, class B> TW_INLINE Both<A, B> operator op(Element<A> x, Both<A, B> y) {     \
        return {x op y.first, x op y.rest};                                                        \
    }
TW_OF_BOTH(+) TW_OF_BOTH(-) TW_OF_BOTH(*) TW_OF_BOTH(/)
TW_OF_BOTH(&) TW_OF_BOTH(|) TW_OF_BOTH(^) TW_OF_BOTH(<<) TW_OF_BOTH(>>)
template <class A, class B> TW_INLINE Both<A, B> operator-(Both<A, B> x) { return {-x.first, -x.rest}; }

template <class A, class B> TW_INLINE Both<A, B> within(Both<A, B> x, Element<A> least, Element<A> most) {
    return {within(x.first, least, most), within(x.rest, least, most)};
}
template <class A, class B> TW_INLINE Both<A, B> fused(Both<A, B> x, Both<A, B> y, Both<A, B> z) {
    return {fused(x.first, y.first, z.first), fused(x.rest, y.rest, z.rest)};
}
template <class A, class B> TW_INLINE Both<A, B> where_negative(Both<Bits<A>, Bits<B>> test, Both<A, B> x, Both<A, B> y) {
    return {where_negative(test.first, x.first, y.first), where_negative(test.rest, x.rest, y.rest)};
}

template <class V, class... More> TW_INLINE auto bundled(V x, More... more) {
    if constexpr (sizeof...(more) == 0) return x;
    else return Both<V, decltype(bundled(more...))>(x, bundled(more...));
}
template <class All, class V, class... More> TW_INLINE void unbundle(All all, V& x, More&... more) {
    if constexpr (sizeof...(more) == 0) x = all;
    else x = all.first, unbundle(all.rest, more...);
}

}  // namespace tw::inlined

namespace tw {
inline namespace {

// `usual_NAME` leaves out what only rare arguments need. For those, the margin of that kind is negative.
#define TW_TOGETHER(name, kind, linkage)                                                 \
    template <class V> linkage V rare_##name(V x) { return name(x); }                    \
    template <class... V> TW_INLINE void name##_together(V&... x) {                      \
        if (any_rare(inlined::kind##_margin(x)...)) ((x = rare_##name(x)), ...);         \
        else inlined::unbundle(inlined::usual_##name(inlined::bundled(x...)), x...);                       \
    }
TW_TOGETHER(log, log, TW_COLD) TW_TOGETHER(log2, log, TW_COLD) TW_TOGETHER(log10, log, TW_COLD)
TW_TOGETHER(sin, angle, TW_COLD) TW_TOGETHER(cos, angle, TW_COLD)

#ifdef TW_AVX512
// One instruction scales by any power of two, so no argument is rare.
template <class... V> TW_INLINE void exp_together(V&... x) { ((x = exp(x)), ...); }
template <class... V> TW_INLINE void exp2_together(V&... x) { ((x = exp2(x)), ...); }
#else
// Results that vanish are not so rare that they could bear a call.
TW_TOGETHER(exp, exp, TW_INLINE) TW_TOGETHER(exp2, exp2, TW_INLINE)
#endif

// Each angle is given twice, and becomes its sine and its cosine.
template <int... k, class V> TW_INLINE void sincos_of(V* const* x) {
    if (any_rare(inlined::angle_margin(*x[2 * k])...)) {
        ((*x[2 * k] = rare_sin(*x[2 * k]), *x[2 * k + 1] = rare_cos(*x[2 * k + 1])), ...);
    } else {
        const auto [sine, cosine] = inlined::direction(inlined::bundled(*x[2 * k]...));
        inlined::unbundle(sine, *x[2 * k]...);
        inlined::unbundle(cosine, *x[2 * k + 1]...);
    }
}
template <class V, class... More> TW_INLINE void sincos_together(V& first, More&... more) {
    V* const x[] = {&first, &more...};
    constexpr int angles = (1 + sizeof...(more)) / 2;
    if constexpr (angles == 1) sincos_of<0>(x);
    if constexpr (angles == 2) sincos_of<0, 1>(x);
    if constexpr (angles == 3) sincos_of<0, 1, 2>(x);
    if constexpr (angles == 4) sincos_of<0, 1, 2, 3>(x);
}

}  // namespace
}  // namespace tw
