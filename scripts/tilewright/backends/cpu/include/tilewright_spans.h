// Interval arithmetic on C's integers, with which a program finds what a band of rows may touch.
// A result that may not fit its type may have any value of that type.
#pragma once
#include "tilewright_scalar.h"

namespace tw {
inline namespace {

// Both ends are included. A bool is a span within [0, 1].
struct Span {
    long long low = 1, high = 0;
    bool is_empty() const { return low > high; }
    bool meets(Span other) const { return max(low, other.low) <= min(high, other.high); }
};

constexpr long long HIGHEST = __LONG_LONG_MAX__, LOWEST = -HIGHEST - 1;

// Half of the 64-bit unsigned numbers don't fit a span. One that reaches below 0 stands for them all.
template <class T> TW_INLINE Span any_value() {
    if constexpr (__is_same(T, bool)) return {0, 1};
    else if constexpr (sizeof(T) == 8) return {LOWEST, HIGHEST};
    else if constexpr ((T)-1 < 0) return {-(1LL << (8 * sizeof(T) - 1)), (1LL << (8 * sizeof(T) - 1)) - 1};
    else return {0, (1LL << 8 * sizeof(T)) - 1};
}
template <class T> TW_INLINE Span fitted(Span a, bool has_wrapped = false) {
    const Span all = any_value<T>();
    return has_wrapped || a.low < ((T)-1 < 0 ? all.low : 0) || a.high > all.high ? all : a;
}
template <class T> TW_INLINE Span between(T low, T high) { return fitted<T>({(long long)low, (long long)high}); }
template <class T> TW_INLINE Span only(T value) { return between<T>(value, value); }

TW_INLINE Span hull(Span a, Span b) {
    return a.is_empty() ? b : b.is_empty() ? a : Span{min(a.low, b.low), max(a.high, b.high)};
}
TW_INLINE Span from(Span a, long long low) { return {max(a.low, low), a.high}; }
TW_INLINE Span up_to(Span a, long long high) { return {a.low, min(a.high, high)}; }
TW_INLINE Span trips(Span count) { return {0, count.low == LOWEST ? HIGHEST : count.high - 1}; }

template <class T> TW_INLINE Span add(Span a, Span b) {
    Span sum;
    const bool wraps = __builtin_add_overflow(a.low, b.low, &sum.low) | __builtin_add_overflow(a.high, b.high, &sum.high);
    return fitted<T>(sum, wraps);
}
template <class T> TW_INLINE Span subtract(Span a, Span b) {
    Span rest;
    const bool wraps = __builtin_sub_overflow(a.low, b.high, &rest.low) | __builtin_sub_overflow(a.high, b.low, &rest.high);
    return fitted<T>(rest, wraps);
}
template <class T> TW_INLINE Span multiply(Span a, Span b) {
    long long p, q, r, s;
    const bool wraps = __builtin_mul_overflow(a.low, b.low, &p) | __builtin_mul_overflow(a.low, b.high, &q) |
                       __builtin_mul_overflow(a.high, b.low, &r) | __builtin_mul_overflow(a.high, b.high, &s);
    return fitted<T>({min(min(p, q), min(r, s)), max(max(p, q), max(r, s))}, wraps);
}

// Whether it may hold unsigned numbers that no span can.
template <class T> TW_INLINE bool is_beyond(Span a) { return (T)-1 > 0 && a.low < 0; }

template <class T> TW_INLINE Span divide(Span a, Span b) {
    if (b.low <= 0 || b.high <= 0 || is_beyond<T>(a)) return any_value<T>();
    return {a.low / (a.low < 0 ? b.low : b.high), a.high / (a.high < 0 ? b.high : b.low)};
}
template <class T> TW_INLINE Span remainder(Span a, Span b) {
    if (b.low <= 0 || b.high <= 0) return any_value<T>();
    if (a.low >= 0 && b.low == b.high && a.low / b.low == a.high / b.low) return {a.low % b.low, a.high % b.low};
    return {a.low < 0 && !is_beyond<T>(a) ? 1 - b.high : 0, b.high - 1};
}
template <class T> TW_INLINE bool is_shift(Span b) { return 0 <= b.low && b.low <= b.high && b.high < min<long long>(8 * sizeof(T), 63); }
template <class T> TW_INLINE Span shift_left(Span a, Span b) {
    return is_shift<T>(b) ? multiply<T>(a, {1LL << b.low, 1LL << b.high}) : any_value<T>();
}
template <class T> TW_INLINE Span shift_right(Span a, Span b) {
    return is_shift<T>(b) && a.low >= 0 ? Span{a.low >> b.high, a.high >> b.low} : any_value<T>();
}
template <class T> TW_INLINE Span mask(Span a, Span b) {
    const bool is_modulo = b.low == b.high && 0 <= b.low && b.low < HIGHEST && !(b.low & (b.low + 1));
    if (is_modulo && a.low >= 0) return remainder<T>(a, {b.low + 1, b.low + 1});
    return b.low >= 0 ? Span{0, b.high} : a.low >= 0 ? Span{0, a.high} : any_value<T>();
}
template <class T> TW_INLINE Span least(Span a, Span b) {
    return is_beyond<T>(a) || is_beyond<T>(b) ? any_value<T>() : Span{min(a.low, b.low), min(a.high, b.high)};
}
template <class T> TW_INLINE Span most(Span a, Span b) {
    return is_beyond<T>(a) || is_beyond<T>(b) ? any_value<T>() : Span{max(a.low, b.low), max(a.high, b.high)};
}

TW_INLINE bool maybe(Span test) { return test.high > 0; }
TW_INLINE bool surely(Span test) { return test.low > 0; }
TW_INLINE Span below(Span a, Span b) { return min(a.low, b.low) == LOWEST ? Span{0, 1} : Span{a.high < b.low, a.low < b.high}; }
TW_INLINE Span at_most(Span a, Span b) { return {!maybe(below(b, a)), !surely(below(b, a))}; }
TW_INLINE Span equal(Span a, Span b) { return {a.low == b.high && a.high == b.low, a.meets(b)}; }
TW_INLINE Span unequal(Span a, Span b) { return {!maybe(equal(a, b)), !surely(equal(a, b))}; }
TW_INLINE Span both(Span a, Span b) { return {surely(a) && surely(b), maybe(a) && maybe(b)}; }
TW_INLINE Span either(Span a, Span b) { return {surely(a) || surely(b), maybe(a) || maybe(b)}; }
TW_INLINE Span chosen(Span test, Span then, Span otherwise) {
    return surely(test) ? then : maybe(test) ? hull(then, otherwise) : otherwise;
}
// A variable, after an assignment that not every work-item need reach.
TW_INLINE Span updated(bool is_sure, Span old, Span value) { return is_sure ? value : hull(old, value); }

}  // namespace
}  // namespace tw
