// Vectors of 64-bit numbers in a kernel whose lanes were counted for 32 bits. They fill two registers,
// and the compiler would keep them in memory. A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

// A variable, which `whole` reads.
template <class V> struct InHalves {
    Half<V> low, high;
    InHalves() = default;
    __attribute__((always_inline)) InHalves(V values) : low(half_of<0>(values)), high(half_of<1>(values)) {}
};
template <class V> TW_INLINE V whole(const InHalves<V>& variable) { return joined(variable.low, variable.high); }

#if TW_LANES * 8 > TW_REGISTER_BYTES
#define TW_WIDE(V, T)                                                                        \
    TW_INLINE void store(T* to, V values) {                                                  \
        const InHalves<V> halves = values;                                                   \
        __builtin_memcpy(to, &halves.low, sizeof halves.low);                                \
        __builtin_memcpy(to + TW_LANES / 2, &halves.high, sizeof halves.high);               \
    }
TW_WIDE(vfloat64, double) TW_WIDE(vint64, long long) TW_WIDE(vuint64, unsigned long long)
TW_INLINE vint64 min(vint64 a, vint64 b) { return select(lt(b, a), b, a); }
TW_INLINE vint64 max(vint64 a, vint64 b) { return select(lt(a, b), b, a); }
#endif

}  // namespace
}  // namespace tw
