// Loads and stores. A lane that is masked off never touches memory, and loads as zero.
// A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

template <class T> struct Unaligned {
    typedef T type __attribute__((vector_size(TW_LANES * sizeof(T)), aligned(sizeof(T))));
};

template <class T> TW_INLINE Vector<T> load(const T* from) { return *(const typename Unaligned<T>::type*)from; }
template <class T> TW_INLINE void store(T* to, Vector<T> values) { *(typename Unaligned<T>::type*)to = values; }

template <class T, class Place> TW_INLINE Vector<T> load_lanes(const T* from, Place place, vbool mask) {
    Vector<T> values = {};
    if (!any(!mask)) {
        TW_EACH_LANE(l) values[l] = from[place(l)];
        return values;
    }
#ifdef TW_AVX512
    // A branch for each lane is slow to compile, and hard to predict.
    if (!__builtin_constant_p(mask.bits)) {
        T found[TW_LANES] = {};
        for (unsigned left = mask.bits & ((1u << TW_LANES) - 1); left; left &= left - 1)
            found[__builtin_ctz(left)] = from[place(__builtin_ctz(left))];
        return load(found);
    }
#endif
    TW_EACH_LANE(l) if (lane(mask, l)) values[l] = from[place(l)];
    return values;
}
template <class T, class Place> TW_INLINE void store_lanes(T* to, Place place, Vector<T> values, vbool mask) {
#ifdef TW_AVX512
    // A branch for each lane is slow to compile, and hard to predict.
    if (!__builtin_constant_p(mask.bits)) {
        for (unsigned left = mask.bits & ((1u << TW_LANES) - 1); left; left &= left - 1)
            to[place(__builtin_ctz(left))] = values[__builtin_ctz(left)];
        return;
    }
#endif
    TW_EACH_LANE(l) if (lane(mask, l)) to[place(l)] = values[l];
}

// An array of bool is read and written as bytes.
template <class Place> TW_INLINE vbool load_lanes(const bool* from, Place place, vbool mask) {
    return convert<vbool>(load_lanes((const unsigned char*)from, place, mask));
}
template <class Place> TW_INLINE void store_lanes(bool* to, Place place, vbool values, vbool mask) {
    store_lanes((unsigned char*)to, place, convert<vuint8>(values), mask);
}
TW_INLINE vbool load(const bool* from) { return convert<vbool>(load((const unsigned char*)from)); }
TW_INLINE void store(bool* to, vbool values) { store((unsigned char*)to, convert<vuint8>(values)); }

#define TW_ALL first_lanes(TW_LANES)
template <class T> TW_INLINE Vector<T> load_strided(const T* from, long long stride, vbool mask = TW_ALL) {
    return load_lanes(from, [=](int l) { return l * stride; }, mask);
}
template <class T> TW_INLINE void store_strided(T* to, long long stride, Vector<T> values, vbool mask = TW_ALL) {
    store_lanes(to, [=](int l) { return l * stride; }, values, mask);
}
template <class T, class I> TW_INLINE Vector<T> gather(const T* from, I indices, vbool mask = TW_ALL) {
    return load_lanes(from, [&](int l) { return indices[l]; }, mask);
}
template <class T, class I> TW_INLINE void scatter(T* to, I indices, Vector<T> values, vbool mask = TW_ALL) {
    store_lanes(to, [&](int l) { return indices[l]; }, values, mask);
}
template <class T> TW_INLINE Vector<T> load(const T* from, vbool mask) {
    return any(!mask) ? load_strided(from, 1, mask) : load(from);
}
template <class T> TW_INLINE void store(T* to, Vector<T> values, vbool mask) {
    any(!mask) ? store_strided(to, 1, values, mask) : store(to, values);
}

#if defined(TW_AVX512)
#define TW_MASKED(V, T, R, p, s, b)                                                              \
    TW_INLINE V load(const T* from, vbool mask) { return (V)p##_maskz_loadu_##b(mask.bits, from); } \
    TW_INLINE void store(T* to, V values, vbool mask) { p##_mask_storeu_##b(to, mask.bits, (R)values); }
TW_NATIVE_FLOATS(TW_MASKED)
TW_NATIVE_INTEGERS(TW_MASKED)
#if TW_LANES == 16
TW_MASKED(vint8, signed char, __m128i, _mm, epi8, epi8)
TW_MASKED(vuint8, unsigned char, __m128i, _mm, epu8, epi8)
TW_MASKED(vint16, short, __m256i, _mm256, epi16, epi16)
TW_MASKED(vuint16, unsigned short, __m256i, _mm256, epu16, epi16)
#endif
#define TW_GATHER(V, T, R, p, s, b)                                                       \
    TW_INLINE V gather(const T* from, vint32 indices, vbool mask = TW_ALL) {               \
        return (V)_mm512_mask_i32gather_##b(R{}, mask.bits, (TW_INDICES)indices, from, sizeof(T)); \
    }
#if TW_LANES == 16
#define TW_INDICES __m512i
TW_NATIVE_FLOATS(TW_GATHER)
TW_NATIVE_INTEGERS(TW_GATHER)
#elif TW_LANES == 8
#define TW_INDICES __m256i
TW_GATHER(vfloat64, double, __m512d, _mm512, pd, pd)
#endif
#elif defined(__AVX2__)
#if defined(__znver1__) || defined(__znver2__) || defined(__znver3__)
#define TW_SLOW_MASKED_STORES true
#else
#define TW_SLOW_MASKED_STORES false
#endif
#define TW_MASKED(V, T, R, p, s, b)                                          \
    TW_INLINE V load(const T* from, vbool mask) {                            \
        return (V)_mm256_maskload_##b((const TW_POINTEE_##b*)from, (__m256i)from_mask<Comparison<V>>(mask)); \
    }                                                                        \
    TW_INLINE void store(T* to, V values, vbool mask) {                      \
        if (TW_SLOW_MASKED_STORES && !any(!mask)) return store(to, values);  \
        _mm256_maskstore_##b((TW_POINTEE_##b*)to, (__m256i)from_mask<Comparison<V>>(mask), (R)values); \
    }
#define TW_POINTEE_ps float
#define TW_POINTEE_pd double
#define TW_POINTEE_epi32 int
#if TW_LANES == 8
TW_MASKED(vfloat32, float, __m256, _mm256, ps, ps)
TW_MASKED(vint32, int, __m256i, _mm256, epi32, epi32)
TW_MASKED(vuint32, unsigned, __m256i, _mm256, epu32, epi32)
#elif TW_LANES == 4
TW_MASKED(vfloat64, double, __m256d, _mm256, pd, pd)
#endif
#endif

// Never faults, wherever it points.
template <class T> TW_INLINE void prefetch(const T* place) { __builtin_prefetch(place); }

template <class T> TW_INLINE void prefetch_rows(const T* first, long long stride) {
    TW_EACH_LANE(r) __builtin_prefetch(first + r * stride, 0, 2);
}

// The lanes of the low or the high halves of `a` and `b`, in turn.
template <int half, class V> TW_INLINE V interleave(V a, V b) {
#define TW_PAIR(n) half * TW_LANES / 2 + n, (half + 2) * TW_LANES / 2 + n
#if TW_LANES == 16
    return __builtin_shufflevector(a, b, TW_PAIR(0), TW_PAIR(1), TW_PAIR(2), TW_PAIR(3), TW_PAIR(4), TW_PAIR(5), TW_PAIR(6), TW_PAIR(7));
#elif TW_LANES == 8
    return __builtin_shufflevector(a, b, TW_PAIR(0), TW_PAIR(1), TW_PAIR(2), TW_PAIR(3));
#elif TW_LANES == 4
    return __builtin_shufflevector(a, b, TW_PAIR(0), TW_PAIR(1));
#else
    return __builtin_shufflevector(a, b, TW_PAIR(0));
#endif
#undef TW_PAIR
}

// to[c * to_stride + r] = from[r * from_stride + c], for up to TW_LANES rows and columns.
template <class T>
TW_INLINE void transpose(T* to, long long to_stride, const T* from, long long from_stride, int rows, int columns) {
    Vector<T> square[TW_LANES], mixed[TW_LANES];
    TW_EACH_LANE(r) {
        const T* row = from + r * from_stride;
        square[r] = r >= rows ? Vector<T>{} : columns < TW_LANES ? load(row, first_lanes(columns)) : load(row);
    }
    _Pragma("GCC unroll 4") for (int width = 1; width < TW_LANES; width *= 2) {
        TW_EACH_LANE(r) {
            const Vector<T> a = square[r / 2], b = square[r / 2 + TW_LANES / 2];
            mixed[r] = r % 2 ? interleave<1>(a, b) : interleave<0>(a, b);
        }
        TW_EACH_LANE(r) square[r] = mixed[r];
    }
    TW_EACH_LANE(c) if (c < columns) {
        T* row = to + c * to_stride;
        rows < TW_LANES ? store(row, square[c], first_lanes(rows)) : store(row, square[c]);
    }
}

// Copies a row past the caches, which saves reading the lines that it overwrites whole.
// `finish_streaming` must follow before another core reads them.
template <class T> static inline void stream(T* to, const T* from, long long count) {
    long long done = 0;
#if defined(__AVX2__)
    constexpr int line = 64 / sizeof(T);
    const long long head = min<long long>((-(__UINTPTR_TYPE__)to & 63) / sizeof(T), count);
    for (; done < head; done += TW_LANES) store(to + done, load(from + done, first_lanes(head - done)), first_lanes(head - done));
    for (done = head; done + line <= count; done += line) {
#ifdef TW_AVX512
        _mm512_stream_si512((__m512i*)(to + done), _mm512_loadu_si512(from + done));
#else
        for (int half = 0; half < 2; half++)
            _mm256_stream_si256((__m256i*)(to + done) + half, _mm256_loadu_si256((const __m256i*)(from + done) + half));
#endif
    }
#endif
    for (; done < count; done += TW_LANES) store(to + done, load(from + done, first_lanes(count - done)), first_lanes(count - done));
}

// How many elements `place` is past the start of a vector.
template <class T> TW_INLINE int phase(const T* place) { return (__UINTPTR_TYPE__)place / sizeof(T) % TW_LANES; }

template <class T> TW_INLINE void store_streaming(T* to, Vector<T> values) {
    [[maybe_unused]] const bool aligned = (__UINTPTR_TYPE__)to % sizeof values == 0;
#ifdef TW_AVX512
    if constexpr (sizeof values == 64) if (aligned) return _mm512_stream_si512((__m512i*)to, (__m512i)values);
#endif
#ifdef __AVX2__
    if constexpr (sizeof values == 32 && !__is_same(T, bool)) if (aligned) return _mm256_stream_si256((__m256i*)to, (__m256i)values);
#endif
    store(to, values);
}

template <class T> TW_INLINE void store_streaming(T* to, Vector<T> values, vbool mask) {
    any(!mask) ? store(to, values, mask) : store_streaming(to, values);
}

TW_INLINE void finish_streaming() {
#if defined(__AVX2__)
    _mm_sfence();
#endif
}

}  // namespace
}  // namespace tw
