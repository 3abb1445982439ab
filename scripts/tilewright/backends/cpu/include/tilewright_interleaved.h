// Every few elements, as in arrays of pixels, of float4 and of small structs: whole vectors and
// permutations are several times faster than single lanes. A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

#if TW_LANES == 16
#define TW_LIST(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif TW_LANES == 8
#define TW_LIST(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif TW_LANES == 4
#define TW_LIST(f) f(0), f(1), f(2), f(3)
#else
#define TW_LIST(f) f(0), f(1)
#endif

// Takes in the lanes that lie in each further vector. The last one ends at the last lane's element.
template <int stride, int part = 1, class T> TW_INLINE Vector<T> picked(const T* from, Vector<T> kept) {
    constexpr int last = (TW_LANES - 1) * (stride - 1), start = part * TW_LANES < last ? part * TW_LANES : last;
#define TW_SOURCE(l) (l * stride / TW_LANES == part ? TW_LANES + l * stride - start : part == 1 ? l * stride % TW_LANES : l)
    kept = __builtin_shufflevector(kept, load(from + start), TW_LIST(TW_SOURCE));
#undef TW_SOURCE
    if constexpr (part + 1 < stride) return picked<stride, part + 1>(from, kept);
    else return kept;
}

// Reads nothing outside the first and the last lane's elements.
template <class T> TW_INLINE Vector<T> load_interleaved(const T* from, long long stride, vbool mask = TW_ALL) {
    if constexpr (!__is_same(T, bool)) {
        if (stride == 2 && !any(!mask)) return picked<2>(from, load(from));
        if (stride == 3 && !any(!mask)) return picked<3>(from, load(from));
        if (stride == 4 && !any(!mask)) return picked<4>(from, load(from));
    }
    return load_strided(from, stride, mask);
}

#ifdef TW_AVX512
template <int stride, int part = 0, class T> TW_INLINE void spread(T* to, Vector<T> values) {
    unsigned short bits = 0;
    TW_EACH_LANE(l) bits |= ((part * TW_LANES + l) % stride == 0) << l;
#define TW_SOURCE(l) ((part * TW_LANES + l) / stride)
    store(to + part * TW_LANES, __builtin_shufflevector(values, values, TW_LIST(TW_SOURCE)), vbool{bits});
#undef TW_SOURCE
    if constexpr (part + 1 < stride) spread<stride, part + 1>(to, values);
}
#endif

// What lies between the lanes may be another core's, so this needs masked stores.
template <class T> TW_INLINE void store_interleaved(T* to, long long stride, Vector<T> values, vbool mask = TW_ALL) {
#ifdef TW_AVX512
    if constexpr (!__is_same(T, bool) && (TW_LANES == 16 || sizeof(T) >= 4)) {
        if (stride == 2 && !any(!mask)) return spread<2>(to, values);
        if (stride == 3 && !any(!mask)) return spread<3>(to, values);
        if (stride == 4 && !any(!mask)) return spread<4>(to, values);
    }
#endif
    store_strided(to, stride, values, mask);
}

// Where lane l of the vector `out` comes from, among `stride` vectors that lie side by side.
template <int stride, int out, bool splits> constexpr int place_of(int l) {
    return splits ? l * stride + out : (out * TW_LANES + l) % stride * TW_LANES + (out * TW_LANES + l) / stride;
}
template <int stride, int out, bool splits, int part = 1, class V> TW_INLINE V shuffled(const V* parts, V kept) {
#define TW_PLACE(l) place_of<stride, out, splits>(l)
#define TW_SOURCE(l) (TW_PLACE(l) / TW_LANES == part ? TW_LANES + TW_PLACE(l) % TW_LANES : part == 1 ? TW_PLACE(l) % TW_LANES : l)
    kept = __builtin_shufflevector(kept, parts[part], TW_LIST(TW_SOURCE));
#undef TW_SOURCE
#undef TW_PLACE
    if constexpr (part + 1 < stride) return shuffled<stride, out, splits, part + 1>(parts, kept);
    else return kept;
}
template <int stride, bool splits, int out = 0, class V> TW_INLINE void shuffle_all(V* to, const V* parts) {
    to[out] = shuffled<stride, out, splits>(parts, parts[0]);
    if constexpr (out + 1 < stride) shuffle_all<stride, splits, out + 1>(to, parts);
}

// The lanes of one of `stride` vectors that hold the first `fields` of a struct.
TW_INLINE vbool field_lanes(int part, int stride, int fields) {
    vint32 field = {};
    TW_EACH_LANE(l) field[l] = (part * TW_LANES + l) % stride;
    return lt(field, splat<vint32>(fields));
}

// As `transpose`, for TW_LANES structs of `stride` elements, whose first `fields` become vectors.
template <int stride, class T> TW_INLINE void split_structs(T* to, long long to_stride, const T* from, int fields) {
    Vector<T> parts[stride], vectors[stride];
    _Pragma("GCC unroll 16") for (int n = 0; n < stride; n++)
        parts[n] = fields < stride ? load(from + n * TW_LANES, field_lanes(n, stride, fields)) : load(from + n * TW_LANES);
    shuffle_all<stride, true>(vectors, parts);
    _Pragma("GCC unroll 16") for (int n = 0; n < stride; n++) if (n < fields) store(to + n * to_stride, vectors[n]);
}
template <int stride, class T> TW_INLINE void join_structs(T* to, const T* from, long long from_stride, int fields) {
    Vector<T> vectors[stride], parts[stride];
    _Pragma("GCC unroll 16") for (int n = 0; n < stride; n++) vectors[n] = load(from + (n < fields ? n : 0) * from_stride);
    shuffle_all<stride, false>(parts, vectors);
    _Pragma("GCC unroll 16") for (int n = 0; n < stride; n++)
        fields < stride ? store(to + n * TW_LANES, parts[n], field_lanes(n, stride, fields)) : store(to + n * TW_LANES, parts[n]);
}

// The same arguments as `transpose`, where one of the strides is a constant of at most `most`.
template <int most = 8, class T>
TW_INLINE void transpose_structs(T* to, long long to_stride, const T* from, long long from_stride, int rows, int columns) {
    if (from_stride == most && rows == TW_LANES && columns <= most) return split_structs<most>(to, to_stride, from, columns);
    if (to_stride == most && columns == TW_LANES && rows <= most) return join_structs<most>(to, from, from_stride, rows);
    if constexpr (most > 2) transpose_structs<most - 1>(to, to_stride, from, from_stride, rows, columns);
    else transpose(to, to_stride, from, from_stride, rows, columns);
}
#undef TW_LIST

}  // namespace
}  // namespace tw
