// Reductions and scans across the lanes of a vector, in as many steps as the lanes have bits.
// A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

// Gives the numbers of all lanes as a pack, since a shuffle's pattern must be constant.
template <int count, int... l> struct Shuffles : Shuffles<count - 1, count - 1, l...> {};
template <int... l> struct Shuffles<0, l...> {
    template <int by, class V> TW_INLINE V across(V v) { return __builtin_shufflevector(v, v, (l ^ by)...); }
    template <int by, class V> TW_INLINE V up(V v, V fill) { return __builtin_shufflevector(fill, v, (TW_LANES + l - by)...); }
    template <class V> TW_INLINE V last(V v) { return __builtin_shufflevector(v, v, (l | (TW_LANES - 1))...); }
};

// Each lane gets the value of the one before it, and the first gets `fill`.
template <class V> TW_INLINE V shifted_up(V values, V fill) { return Shuffles<TW_LANES>::up<1>(values, fill); }
template <class V> TW_INLINE V last_in_all(V values) { return Shuffles<TW_LANES>::last(values); }

// The first lane that is set, or else lane 0.
TW_INLINE int first_set(vbool mask) {
#ifdef TW_AVX512
    return __builtin_ctz(mask.bits | 1u << TW_LANES) % TW_LANES;
#else
    int bits = 1 << TW_LANES;
    TW_EACH_LANE(l) bits |= mask.bits[l] & 1 << l;
    return __builtin_ctz(bits) % TW_LANES;
#endif
}

template <class Operation, int by = TW_LANES / 2, class V> TW_INLINE Element<V> reduced(V values) {
    if constexpr (by == 0) return values[0];
    else return reduced<Operation, by / 2>(Operation::apply(values, Shuffles<TW_LANES>::across<by>(values)));
}
template <class Operation, int by = 1, class V> TW_INLINE V scanned(V values, V identity) {
    if constexpr (by == TW_LANES) return values;
    else return scanned<Operation, 2 * by>(Operation::apply(Shuffles<TW_LANES>::up<by>(values, identity), values), identity);
}

// Integers wrap, as on a GPU.
template <class V> TW_INLINE V wrapping(V values) { return values; }
TW_INLINE vuint32 wrapping(vint32 values) { return (vuint32)values; }
TW_INLINE vuint64 wrapping(vint64 values) { return (vuint64)values; }

// `reduce_add` combines all lanes. `scan_add` gives each lane the total up to and including itself.
#define TW_ACROSS(name, result)                                                                       \
    struct Lanes_##name { template <class V> TW_INLINE V apply(V a, V b) { return (V)(result); } };   \
    template <class V> TW_INLINE Element<V> reduce_##name(V values) { return reduced<Lanes_##name>(values); } \
    template <class V> TW_INLINE V scan_##name(V values, V identity) { return scanned<Lanes_##name>(values, identity); }
TW_ACROSS(add, wrapping(a) + wrapping(b))
TW_ACROSS(multiply, wrapping(a) * wrapping(b))
TW_ACROSS(and, a & b)
TW_ACROSS(or, a | b)
TW_ACROSS(xor, a ^ b)
TW_ACROSS(min, min(a, b))
TW_ACROSS(max, max(a, b))
TW_ACROSS(fmin, fmin(a, b))
TW_ACROSS(fmax, fmax(a, b))
#undef TW_ACROSS
TW_INLINE bool reduce_or(vbool mask) { return any(mask); }
TW_INLINE bool reduce_and(vbool mask) { return !any(!mask); }

}  // namespace
}  // namespace tw
