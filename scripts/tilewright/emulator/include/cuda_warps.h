// CUDA's barriers and warp functions. Each is inlined and knows its caller's line, to tell the places apart.
#pragma once
#include "cuda_sync.h"

#define TW_INLINED __attribute__((always_inline)) inline
#define TW_SITE int tw_site = __builtin_LINE()

namespace tw_host {
template <class T> TW_INLINED unsigned long long bits_of(T value) {
    return bit_cast<typename Bits<sizeof(T)>::Type>(value);
}

// Small integers travel as int.
template <class T> struct Travelling : Same<T> {};
template <> struct Travelling<bool> : Same<int> {};
template <> struct Travelling<char> : Same<int> {};
template <> struct Travelling<signed char> : Same<int> {};
template <> struct Travelling<unsigned char> : Same<int> {};
template <> struct Travelling<short> : Same<int> {};
template <> struct Travelling<unsigned short> : Same<int> {};
}  // namespace tw_host

// `last` is the last lane of the caller's group of `width`.
#define TW_SHUFFLE_FUNCTION(name, source)                                                        \
    template <class Given, class T = typename tw_host::Travelling<Given>::Type>                  \
    TW_INLINED T name(unsigned mask, Given value, int operand, int width = 32, TW_SITE) {        \
        const int own = tw_lane(), lanes = operand & 31;                                         \
        const int first = own & -width, last = first + width - 1;                                \
        const auto bits = tw_collective(TW_SHUFFLE, tw_site, mask, tw_host::bits_of<T>(value),   \
                                        (source) & 31);                                          \
        return tw_host::bit_cast<T>(typename tw_host::Bits<sizeof(T)>::Type(bits));              \
    }
TW_SHUFFLE_FUNCTION(__shfl_sync, first + (lanes & (width - 1)))
TW_SHUFFLE_FUNCTION(__shfl_up_sync, own - lanes >= first ? own - lanes : own)
TW_SHUFFLE_FUNCTION(__shfl_down_sync, own + lanes <= last ? own + lanes : own)
TW_SHUFFLE_FUNCTION(__shfl_xor_sync, (own ^ lanes) <= last ? own ^ lanes : own)
#undef TW_SHUFFLE_FUNCTION

TW_INLINED unsigned __ballot_sync(unsigned mask, int vote, TW_SITE) {
    return tw_collective(TW_BALLOT, tw_site, mask, vote != 0, 0);
}
TW_INLINED int __any_sync(unsigned mask, int vote, TW_SITE) {
    return __ballot_sync(mask, vote, tw_site) != 0;
}
TW_INLINED int __all_sync(unsigned mask, int vote, TW_SITE) {
    return __ballot_sync(mask, !vote, tw_site) == 0;
}
template <class T> TW_INLINED unsigned __match_any_sync(unsigned mask, T value, TW_SITE) {
    return tw_collective(TW_MATCH, tw_site, mask, tw_host::bits_of(+value), 0);
}
TW_INLINED unsigned __activemask(TW_SITE) { return tw_collective(TW_ACTIVE, tw_site, ~0u, 0, 0); }
TW_INLINED void __syncwarp(unsigned mask = ~0u, TW_SITE) {
    tw_collective(TW_SYNC, tw_site, mask, 0, 0);
}

#define TW_REDUCTION(name, T, combined)                                        \
    TW_INLINED T __reduce_##name##_sync(unsigned mask, T value, TW_SITE) {     \
        unsigned lanes = __ballot_sync(mask, true, tw_site);                   \
        T total = __shfl_sync(mask, value, __ffs(lanes) - 1, 32, tw_site);     \
        while (lanes &= lanes - 1) {                                           \
            T next = __shfl_sync(mask, value, __ffs(lanes) - 1, 32, tw_site);  \
            total = combined;                                                  \
        }                                                                      \
        return total;                                                          \
    }
TW_REDUCTION(add, int, total + next) TW_REDUCTION(add, unsigned, total + next)
TW_REDUCTION(min, int, min(total, next)) TW_REDUCTION(min, unsigned, min(total, next))
TW_REDUCTION(max, int, max(total, next)) TW_REDUCTION(max, unsigned, max(total, next))
TW_REDUCTION(and, unsigned, total & next)
TW_REDUCTION(or, unsigned, total | next)
TW_REDUCTION(xor, unsigned, total ^ next)
#undef TW_REDUCTION

#define __syncthreads() ((void)tw_barrier(__COUNTER__, false))
#define __syncthreads_count(vote) tw_barrier(__COUNTER__, (vote))
#define __syncthreads_or(vote) int(tw_barrier(__COUNTER__, (vote)) != 0)
#define __syncthreads_and(vote) int(tw_barrier(__COUNTER__, !(vote)) == 0)
inline void __threadfence() { tw_fence(true); }
inline void __threadfence_block() { tw_fence(false); }
inline void __threadfence_system() { tw_fence(true); }
