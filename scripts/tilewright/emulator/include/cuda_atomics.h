// CUDA's atomic operations. Each returns the old value.
#pragma once

extern "C" {
__UINT64_TYPE__ tw_atomic_begin(void* address, unsigned bytes);
__UINT64_TYPE__ tw_atomic_commit(void* address, unsigned bytes, __UINT64_TYPE__ before,
                                 __UINT64_TYPE__ after);
}

namespace tw_host {
template <unsigned bytes> struct Bits;
template <> struct Bits<1> : Same<unsigned char> {};
template <> struct Bits<2> : Same<unsigned short> {};
template <> struct Bits<4> : Same<unsigned> {};
template <> struct Bits<8> : Same<unsigned long long> {};

template <class T, class Change>
__attribute__((always_inline)) inline T update(T* address, Change change) {
    using Word = typename Bits<sizeof(T)>::Type;
    for (Word before = tw_atomic_begin(address, sizeof(T));;) {
        Word after = bit_cast<Word>(T(change(bit_cast<T>(before))));
        Word found = tw_atomic_commit(address, sizeof(T), before, after);
        if (found == before) return bit_cast<T>(before);
        before = found;
    }
}

template <class T> inline T sum(T old, T value) { return old + value; }
#ifdef TW_ROUNDS_OTHERWISE
// Rounds at random, so that a long sum keeps what small terms add, as a tree of sums does.
inline float sum(float old, float value) {
    static thread_local unsigned long long state;
    state = state * 6364136223846793005 + 1442695040888963407;
    const double exact = double(old) + value;
    if (exact - exact != 0) return exact;
    return bit_cast<double>((bit_cast<unsigned long long>(exact) + (state >> 35)) >> 29 << 29);
}
#endif
}  // namespace tw_host

// Always inlined, so that a fault is placed on the caller's line.
#define TW_VALUE typename tw_host::Same<T>::Type
#define TW_IN_SCOPE(name, result, ...)                                      \
    template <class T>                                                      \
    __attribute__((always_inline)) inline T name(T* address, __VA_ARGS__) { \
        return tw_host::update(address, [=](T old) { return result; });     \
    }
#define TW_ATOMIC(name, ...) \
    TW_IN_SCOPE(name, __VA_ARGS__) \
    TW_IN_SCOPE(name##_block, __VA_ARGS__) TW_IN_SCOPE(name##_system, __VA_ARGS__)
TW_ATOMIC(atomicAdd, tw_host::sum(old, value), TW_VALUE value)
TW_ATOMIC(atomicSub, old - value, TW_VALUE value)
TW_ATOMIC(atomicExch, value, TW_VALUE value)
TW_ATOMIC(atomicMin, min(old, value), TW_VALUE value)
TW_ATOMIC(atomicMax, max(old, value), TW_VALUE value)
TW_ATOMIC(atomicAnd, old & value, TW_VALUE value)
TW_ATOMIC(atomicOr, old | value, TW_VALUE value)
TW_ATOMIC(atomicXor, old ^ value, TW_VALUE value)
TW_ATOMIC(atomicInc, old >= value ? 0 : old + 1, TW_VALUE value)
TW_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1, TW_VALUE value)
TW_ATOMIC(atomicCAS, old == expected ? value : old, TW_VALUE expected, TW_VALUE value)

enum { __NV_ATOMIC_RELAXED };
enum { __NV_THREAD_SCOPE_BLOCK = 1, __NV_THREAD_SCOPE_DEVICE = 3, __NV_THREAD_SCOPE_SYSTEM };
template <class T> __attribute__((always_inline)) inline T __nv_atomic_load_n(T* place, int, int = 0) {
    return *(volatile T*)place;
}
#define TW_NV_ATOMIC(name, result) \
    TW_IN_SCOPE(__nv_atomic_##name, result, TW_VALUE value, int, int = 0) \
    TW_IN_SCOPE(__nv_atomic_fetch_##name, result, TW_VALUE value, int, int = 0)
TW_NV_ATOMIC(add, old + value) TW_NV_ATOMIC(sub, old - value) TW_NV_ATOMIC(min, min(old, value))
TW_NV_ATOMIC(max, max(old, value)) TW_NV_ATOMIC(and, old & value) TW_NV_ATOMIC(or, old | value)
TW_NV_ATOMIC(xor, old ^ value)
