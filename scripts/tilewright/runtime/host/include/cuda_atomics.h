// CUDA's atomic operations. Each returns the old value.
#pragma once

extern "C" {
__UINT64_TYPE__ tw_atomic_begin(void* address, unsigned bytes);
__UINT64_TYPE__ tw_atomic_commit(void* address, unsigned bytes, __UINT64_TYPE__ before,
                                 __UINT64_TYPE__ after);
}

namespace tw_host {
template <unsigned bytes> struct Bits;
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
}  // namespace tw_host

// Always inlined, so that a fault is placed on the caller's line.
#define TW_ATOMIC(name, result)                                                                    \
    template <class T>                                                                             \
    __attribute__((always_inline)) inline T name(T* address, typename tw_host::Same<T>::Type value) { \
        return tw_host::update(address, [value](T old) { return result; });                        \
    }
TW_ATOMIC(atomicAdd, old + value)
TW_ATOMIC(atomicAdd_block, old + value)
TW_ATOMIC(atomicSub, old - value)
TW_ATOMIC(atomicExch, value)
TW_ATOMIC(atomicMin, min(old, value))
TW_ATOMIC(atomicMax, max(old, value))
TW_ATOMIC(atomicAnd, old & value)
TW_ATOMIC(atomicOr, old | value)
TW_ATOMIC(atomicXor, old ^ value)
TW_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
TW_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef TW_ATOMIC

template <class T>
__attribute__((always_inline)) inline T atomicCAS(T* address,
                                                  typename tw_host::Same<T>::Type expected,
                                                  typename tw_host::Same<T>::Type value) {
    return tw_host::update(address, [=](T old) { return old == expected ? value : old; });
}
