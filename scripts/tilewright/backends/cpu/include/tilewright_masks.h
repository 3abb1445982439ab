// Masks and comparisons. A part of tilewright_simd.h.
#pragma once

inline namespace {
// One bit a lane where the processor has mask registers, else a lane of all ones or all zeros. Such a
// lane is as wide as the numbers that the lanes were counted for.
#if TW_LANES * 8 == TW_REGISTER_BYTES
typedef vint64 vmask;
#else
typedef vint32 vmask;
#endif
struct vbool {
#ifdef TW_AVX512
    unsigned short bits;
    vbool operator!() const { return {(unsigned short)(bits ^ ((1u << TW_LANES) - 1))}; }
#else
    vmask bits;
    vbool operator!() const { return {~bits}; }
#endif
    vbool operator&(vbool other) const { return {(decltype(bits))(bits & other.bits)}; }
    vbool operator|(vbool other) const { return {(decltype(bits))(bits | other.bits)}; }
    vbool operator^(vbool other) const { return {(decltype(bits))(bits ^ other.bits)}; }
};
}  // namespace

namespace tw {
inline namespace {

template <class T> struct VectorOf { typedef T type __attribute__((vector_size(TW_LANES * sizeof(T)))); };
template <> struct VectorOf<bool> { typedef vbool type; };
template <class T> using Vector = typename VectorOf<T>::type;

TW_INLINE vint32 lane_numbers() {
    vint32 numbers = {};
    TW_EACH_LANE(l) numbers[l] = l;
    return numbers;
}

#ifdef TW_AVX512
template <class C> TW_INLINE vbool to_mask(C comparison) {
    typedef signed char Bytes __attribute__((vector_size(16)));
    union { vint8 lanes; Bytes all; } narrow = {.all = {}};
    narrow.lanes = __builtin_convertvector(comparison, vint8);
    return {_mm_movepi8_mask((__m128i)narrow.all)};
}
template <class C> TW_INLINE vbool to_mask(C low, C high) {
    return {(unsigned short)(_mm512_movepi64_mask((__m512i)low) | _mm512_movepi64_mask((__m512i)high) << 8)};
}
template <class C> TW_INLINE C from_mask(vbool mask) {
    if constexpr (is_wide<C>) return (C)joined(_mm512_movm_epi64(mask.bits), _mm512_movm_epi64(mask.bits >> 8));
    else return __builtin_convertvector(((vint32{} + mask.bits) & (1 << lane_numbers())) != 0, C);
}
TW_INLINE bool any(vbool mask) { return mask.bits; }
TW_INLINE bool lane(vbool mask, int l) { return mask.bits >> l & 1; }
template <class Count> TW_INLINE vbool first_lanes(Count count) {
#if TW_LANES == 16
    if constexpr (__is_same(Count, int))  // GCC clamps slowly, in vector registers
        if (!__builtin_constant_p(count)) return {_mm512_cmplt_epi32_mask((__m512i)lane_numbers(), _mm512_set1_epi32(count))};
#endif
    return {(unsigned short)((1u << min<long long>(max<long long>(count, 0), TW_LANES)) - 1)};
}
#else
template <class C> TW_INLINE vbool to_mask(C comparison) { return {__builtin_convertvector(comparison, vmask)}; }
template <class C> TW_INLINE vbool to_mask(C low, C high) {
#if defined(__AVX2__) && TW_LANES == 8
    return {(vmask)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps((__m256)low, (__m256)high, 0x88), 0xd8)};
#else
    return to_mask(joined(low, high));
#endif
}
template <class C> TW_INLINE C from_mask(vbool mask) { return __builtin_convertvector(mask.bits, C); }
TW_INLINE bool any(vbool mask) {
#if defined(__AVX2__) && TW_LANES == 8
    return _mm256_movemask_ps((__m256)mask.bits);
#elif defined(__AVX2__) && TW_LANES == 4
    return _mm256_movemask_pd((__m256d)mask.bits);
#else
    Element<vmask> found = 0;
    TW_EACH_LANE(l) found |= mask.bits[l];
    return found;
#endif
}
TW_INLINE bool lane(vbool mask, int l) { return mask.bits[l]; }
template <class Count> TW_INLINE vbool first_lanes(Count count) {
    const Element<vmask> bounded = __is_same(Count, int) ? count : min<long long>(max<long long>(count, 0), TW_LANES);
    return {__builtin_convertvector(lane_numbers(), vmask) < bounded};
}
#endif

template <class V> TW_INLINE Element<V> lane(V values, int l) { return values[l]; }
template <class V> TW_INLINE V with_lane(V values, int l, Element<V> value) {
    values[l] = value;
    return values;
}

template <class V> TW_INLINE V swapped(V values, int pattern) {
    V result = {};
    TW_EACH_LANE(l) result[l] = values[l ^ pattern];
    return result;
}

template <class V, class T> TW_INLINE V splat(T value) {
    if constexpr (__is_same(V, vbool)) return first_lanes(value ? TW_LANES : 0);
    else return (Element<V>)value - V{};  // `0 + value` would lose the sign of a zero
}

#define TW_COMPARISON(name, op)                                                                       \
    template <class V> TW_INLINE vbool name(V a, V b) {                                               \
        if constexpr (!is_wide<V>) return to_mask(a op b);                                            \
        else return to_mask(half_of<0>(a) op half_of<0>(b), half_of<1>(a) op half_of<1>(b));          \
    }
TW_COMPARISON(lt, <)
TW_COMPARISON(le, <=)
TW_COMPARISON(eq, ==)
TW_COMPARISON(ne, !=)
#undef TW_COMPARISON
TW_INLINE vbool ne(vbool a, vbool b) { return a ^ b; }
TW_INLINE vbool eq(vbool a, vbool b) { return !(a ^ b); }

template <class V> TW_INLINE V select(vbool mask, V then, V otherwise) {
    typedef Comparison<V> Bits;
    const Bits chosen = from_mask<Bits>(mask);
    return (V)((chosen & (Bits)then) | (~chosen & (Bits)otherwise));
}
TW_INLINE vbool select(vbool mask, vbool then, vbool otherwise) { return (mask & then) | ((!mask) & otherwise); }

// TW_NATIVE(X) calls X(vector type, element type, register type, prefix, suffix, suffix without
// sign) for each vector type that fills a register.
#if TW_LANES == 16
#define TW_NATIVE_32(X, V, T, R, s, b) X(V, T, __m512##R, _mm512, s, b)
#define TW_NATIVE_64(X, V, T, R, s, b)
#elif TW_LANES == 8
#define TW_NATIVE_32(X, V, T, R, s, b) X(V, T, __m256##R, _mm256, s, b)
#define TW_NATIVE_64(X, V, T, R, s, b) X(V, T, __m512##R, _mm512, s, b)
#elif TW_LANES == 4
#define TW_NATIVE_32(X, V, T, R, s, b) X(V, T, __m128##R, _mm, s, b)
#define TW_NATIVE_64(X, V, T, R, s, b) X(V, T, __m256##R, _mm256, s, b)
#else
#define TW_NATIVE_32(X, V, T, R, s, b)
#define TW_NATIVE_64(X, V, T, R, s, b)
#endif
#define TW_NATIVE_FLOATS(X) TW_NATIVE_32(X, vfloat32, float, , ps, ps) TW_NATIVE_64(X, vfloat64, double, d, pd, pd)
#define TW_NATIVE_INTEGERS(X)                           \
    TW_NATIVE_32(X, vint32, int, i, epi32, epi32)       \
    TW_NATIVE_32(X, vuint32, unsigned, i, epu32, epi32) \
    TW_NATIVE_64(X, vint64, long long, i, epi64, epi64) \
    TW_NATIVE_64(X, vuint64, unsigned long long, i, epu64, epi64)

#ifdef TW_AVX512
#define TW_COMPARE(V, R, p, s, name, predicate) \
    TW_INLINE vbool name(V a, V b) { return {p##_cmp_##s##_mask((R)a, (R)b, predicate)}; }
#define TW_FLOAT_COMPARISONS(V, T, R, p, s, b)                                      \
    TW_COMPARE(V, R, p, s, lt, _CMP_LT_OQ) TW_COMPARE(V, R, p, s, le, _CMP_LE_OQ)   \
    TW_COMPARE(V, R, p, s, eq, _CMP_EQ_OQ) TW_COMPARE(V, R, p, s, ne, _CMP_NEQ_UQ)
#define TW_INTEGER_COMPARISONS(V, T, R, p, s, b)                                          \
    TW_COMPARE(V, R, p, s, lt, _MM_CMPINT_LT) TW_COMPARE(V, R, p, s, le, _MM_CMPINT_LE)   \
    TW_COMPARE(V, R, p, s, eq, _MM_CMPINT_EQ) TW_COMPARE(V, R, p, s, ne, _MM_CMPINT_NE)
#define TW_SELECT(V, T, R, p, s, b) \
    TW_INLINE V select(vbool mask, V then, V otherwise) { return (V)p##_mask_mov_##b((R)otherwise, mask.bits, (R)then); }
TW_NATIVE_FLOATS(TW_FLOAT_COMPARISONS)
TW_NATIVE_INTEGERS(TW_INTEGER_COMPARISONS)
TW_NATIVE_FLOATS(TW_SELECT)
TW_NATIVE_INTEGERS(TW_SELECT)
#endif

template <class V> TW_INLINE vbool gt(V a, V b) { return lt(b, a); }
template <class V> TW_INLINE vbool ge(V a, V b) { return le(b, a); }

}  // namespace
}  // namespace tw
